"""The largest inputs that are accepted. Anything past them is refused before memory is allocated."""

WORLDS = 65_536
THREADS = 256
BODIES = 20_000  # in one world
BODIES_IN_BATCH = 50_000_000
VERTICES = 256  # of one polygon
SUBSTEPS = 1_000
FRAMESKIP = 1_000
GRID_SIDE = 1_024  # cells
PICTURE_SIDE = 4_096  # pixels
BUFFER_ROWS = 20_000
RAYS_PER_SIDE = 1_024
CHANNELS = 65_536  # the last axis of one frame
STACK = 64
DELAY = 1_000  # steps
MEMORY = 1_000_000  # steps
BATCH_BYTES = 8 << 30  # one batch of observations, or one field
SCENE_FILE_BYTES = 1 << 20
SCENE_FILE_SENSORS = 256
SCENE_FILE_FIELDS = 64
MAP_FILE_BYTES = 8 << 20
MAP_SIDE = 2_048  # tiles
LAYERS = 16  # in a configured network
LAYER_SIZE = 4_096
RECORDED_STEPS = 1_000_000
GIF_PIXELS = 2_000_000_000  # in all the frames of a recording, which are held in memory
MAGNITUDE = 1e9  # of a coordinate, a size or a speed
