"""Maps and collections of levels, as their tools save them."""

import numpy as np
import pytest
from PIL import Image

import gridworld_sensors as gs

GREYS = np.array([[0, 100, 205], [254, 130, 255]], np.uint8)
ROS = "image: my map.pgm\nresolution: 5e-2\norigin: [-1.5, 2, -nan]\nnegate: 0\nfree_thresh: 0.196\n"
XSB = """\
Two small ones
###########

;  Level #1
--####
###@$#
#._*-#
######
Title: ## First ##
Comment:
  ####
  #  #
Comment-End:
### 2 ###
    #####
    #+$ *
    #####
Author: Zoë
"""
LEVELS = [["  ####", "###@$#", "#. * #", "######"], ["#####", "#+$ *", "#####"]]


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(tmp_path / name)
        else:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    save("my map.pgm", GREYS)
    return save


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.png", GREYS),
        ("a.PGM", GREYS),
        ("a.bmp", GREYS[..., None].repeat(3, axis=2)),
        ("a.png", GREYS.astype(np.uint16) * 257),
        ("a.png", GREYS > 127),
        ("a.png", np.dstack([0 * GREYS, 255 - GREYS])),  # black ink on a clear ground
    ],
)
def test_a_picture_is_a_wall_where_it_is_dark(saved, name, pixels):
    walls, tile_size, origin = gs.read_map(saved(name, pixels))
    assert (walls.tolist(), tile_size, origin) == ([[True, True, False], [False] * 3], 1, (0, 0))


@pytest.mark.parametrize(
    ("text", "walls"),
    [
        (ROS, [[1, 1, 1], [0, 1, 0]]),
        ("\ufeff" + ROS.replace("\n", "  # a note\r\n"), [[1, 1, 1], [0, 1, 0]]),
        (ROS.replace("0.196", "0.25"), [[1, 1, 0], [0, 1, 0]]),
        (ROS.replace("0.196", "0.7") + "occupied_thresh: 0.55", [[1, 1, 0], [0, 0, 0]]),
        (ROS.replace("negate: 0", "negate: true"), [[0, 1, 1], [1, 1, 1]]),
        (ROS + "mode: raw", [[0, 1, 1], [1, 1, 1]]),
    ],
)
def test_a_ros_map_is_a_wall_wherever_it_is_not_free(saved, text, walls):
    found = gs.read_map(saved("a.yaml", text))
    assert (found.walls.tolist(), found.tile_size, found.origin) == (walls, 0.05, (-1.5, 2))


@pytest.mark.parametrize(
    "text", ["\n  ##.\r\n  #\r\n", "type octile\nheight 2\nwidth 3\nmap\n@T.\nWGS\n", "; 0\n##-\n#@$\n"]
)
def test_text_is_read_as_a_map(saved, text):
    assert gs.read_map(saved("a.txt", text)).walls.tolist() == [[True, True, False], [True, False, False]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.png", "no picture", "a.png cannot be read: it is of no known kind"),
        ("a.pgm", b"P5 9 9 255 ab", "a.pgm cannot be read"),
        ("a.pgm", b"P5 2049 9 255 ", "width is 2049, past the limit of 2,048"),
        ("a.pgm", b"P5 99999 99999 255 ", "cannot be read: .* exceeds limit"),
        ("a.txt", "#" * 2049, "past the limit of 2,048"),
        ("a.txt", "##\n#X", "line 2: unknown character 'X' in column 2"),
        ("a.txt", "", "the map is empty"),
        ("a.txt", XSB, "collection of 2 levels. Read it with `read_levels`"),
        ("a.yaml", "[", "not valid YAML"),
        ("a.yaml", "words", "is no ROS map"),
        ("a.yaml", ROS.replace("resolution", "size"), "needs `resolution`"),
        ("a.yaml", ROS.replace("5e-2", "0,05"), "resolution must be a number, not '0,05'"),
        ("a.yaml", ROS.replace("5e-2", "!!python/object/apply:float [1]"), "resolution must have one value"),
        ("a.yaml", ROS.replace("-nan", "1.57"), "yaw is 1.57"),
        ("a.yaml", ROS.replace("-1.5, 2", "-1,5, 2"), r"origin must be \[x, y, yaw\]"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(saved, name, content, message):
    with pytest.raises(ValueError, match=message):
        gs.read_map(saved(name, content))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " \t\n"])
def test_a_collection_is_read_without_its_titles_and_comments(saved, end):
    assert gs.read_levels(saved("a.xsb", XSB.replace("\n", end))) == LEVELS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("; nothing", "holds no level"),
        (XSB.replace("#._*-#", "#.x*-#"), "line 7: unknown character 'x' in column 3"),
        (XSB.replace("--####\n", "--####\n\n"), "line 6: this blank line cuts a level in two"),
        ("; 1\n5#|#@$.#|5#", "line 2: this level is run-length encoded"),
    ],
)
def test_a_bad_collection_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(ValueError, match=message):
        gs.read_levels(saved("a.xsb", text))
