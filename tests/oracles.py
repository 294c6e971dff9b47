"""Slow, obvious sensors on Shapely. They read the shapes that users write, and none of our geometry.

Each takes a list of bodies whose first is the observer. A body is a core grown by a radius, and is measured
by its distance from the core, so that circles are exact.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
import shapely
from shapely import LineString, Point, affinity
from shapely.geometry.polygon import orient
from worlds import any_shape

import gridworld_sensors as gs

TAGS = ["a", "b", "c"]
ME = gs.Circle(tag="me", position=(0, 0))


class Solid(NamedTuple):
    body: object
    core: shapely.Geometry
    radius: float

    @property
    def area(self):
        perimeter = self.core.length * (2 if isinstance(self.core, LineString) else 1)
        return self.core.area + self.radius * (perimeter + math.pi * self.radius)

    def nearest(self, place):
        """The point of the body that is nearest to a place."""
        gap = self.core.distance(Point(place))
        if gap <= self.radius:
            return np.array(place)
        on_core = np.array(shapely.shortest_line(self.core, Point(place)).coords[0])
        return on_core + (place - on_core) * self.radius / gap

    def meets(self, geometry):
        return self.core.distance(geometry) <= self.radius


def solid(body):
    if isinstance(body, gs.Segment):
        core = LineString(np.subtract([body.start, body.end], body.position))
    elif isinstance(body, gs.Box):
        core = shapely.box(*np.multiply(body.size, -0.5), *np.multiply(body.size, 0.5))
    else:
        core = shapely.Polygon(body.vertices) if isinstance(body, gs.Polygon) else Point(0, 0)
    core = affinity.rotate(core, body.angle, (0, 0), use_radians=True)
    return Solid(body, affinity.translate(core, *body.position), getattr(body, "radius", 0.0))


def others(bodies):
    return [solid(body) for body in bodies[1:] if body.alive]


def turned(vector, angle):
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array(vector) @ np.array([[cos, sin], [-sin, cos]])


def scene(rng, count=12, spread=5.0, centre=(0, 0)):
    """An observer at any heading, and bodies of every kind round it. Those tagged "x" are never listed."""
    bodies = [gs.Circle(tag="a", position=centre + rng.uniform(-1, 1, 2), angle=rng.uniform(-7, 7))]
    for _ in range(count):
        place = centre + rng.uniform(-spread, spread, 2)
        details = {"tag": str(rng.choice([*TAGS, "x"])), "velocity": rng.normal(size=2) * 3}
        details |= {"angle": rng.uniform(-4, 4), "alive": rng.random() > 0.1}
        if rng.random() < 0.25:
            end, radius = place + rng.uniform(-3, 3, 2), rng.choice([0, 0.2])
            bodies.append(gs.Segment(start=place, end=end, radius=radius, **details))
        else:
            bodies.append(any_shape(rng, position=place, **details))
    return bodies


def is_visible(each, place, slack, eye, screens):
    """Whether a line from the eye reaches the body's point nearest to a place, or that of a side near it."""
    targets = [each.nearest(place)]
    if not isinstance(each.core, Point):
        ring = orient(each.core).exterior.coords if each.core.area else [*each.core.coords] * 2
        for start, end in itertools.pairwise(np.array(ring)):
            outward = turned(end - start, -math.pi / 2) * each.radius / math.dist(start, end)
            side = shapely.shortest_line(LineString([start + outward, end + outward]), Point(place))
            targets += [np.array(side.coords[0])] if side.length <= slack else []
    lines = [LineString([eye, eye + (target - eye) * (1 - 1e-7)]) for target in targets]
    return any(not any(s.meets(line) for s in screens if s is not each) for line in lines)


def in_view(sensor, observer, places):
    """Which places are within the sensor's field of view."""
    right, ahead = np.moveaxis(turned(np.subtract(places, observer.position), -observer.angle), -1, 0)
    return (np.arctan2(abs(right), ahead) <= (sensor.fov or math.tau) / 2) | (np.hypot(right, ahead) < 1e-9)


def reaches_view(sensor, observer, each):
    """Whether any of a body is within the sensor's field of view."""
    if (sensor.fov or math.tau) == math.tau:
        return True
    arc = [turned((0, 999), observer.angle + side * sensor.fov) for side in np.linspace(-0.5, 0.5, 9)]
    return each.meets(shapely.Polygon(np.add(observer.position, [(0, 0), *arc])))


def cells(sensor, bodies):
    """For each (row, column) of a grid, the bodies that it shows, closest first."""
    eye, angle = np.array(bodies[0].position), bodies[0].angle * sensor.rotate
    (rows, columns), size, solids = sensor.shape, np.array(sensor.cell_size), others(bodies)
    screens = [each for each in solids if each.body.tag in sensor.occluders]
    listed = [
        each for each in solids if each.body.tag in sensor.tags and reaches_view(sensor, bodies[0], each)
    ]
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (size / 2 - 1e-6 * size.min())
    found = {}
    for row, column in np.ndindex(rows, columns):
        local = size * (column - (columns - 1) / 2, (rows - 1) / 2 - row) + sensor.offset
        centre, square = eye + turned(local, angle), shapely.Polygon(eye + turned(local + corners, angle))
        inside = [each for each in listed if each.meets(square)] if in_view(sensor, bodies[0], centre) else []
        if screens:
            inside = [
                each for each in inside if is_visible(each, centre, math.hypot(*size) / 2, eye, screens)
            ]
        ranks = [(round(math.dist(each.nearest(centre), eye), 8), each.area) for each in inside]
        found[row, column] = [inside[k].body for k in sorted(range(len(inside)), key=ranks.__getitem__)]
    return found


def grid(sensor, bodies):
    out = np.zeros(sensor.spec.shape, np.float32)
    for cell, inside in cells(sensor, bodies).items():
        for body in inside if sensor.encode == "count" else inside[:1]:
            index = sensor.tags.index(body.tag)
            if sensor.encode == "tag_index":
                out[cell] = index + 1
            else:
                out[cell][index] += 1
    return out


def buffer(sensor, bodies):
    eye, angle, solids = np.array(bodies[0].position), bodies[0].angle, others(bodies)
    screens = [each for each in solids if each.body.tag in sensor.occluders]
    rows = []
    for each in sorted(solids, key=lambda each: math.dist(each.body.position, eye)):
        body = each.body
        near = body.tag in sensor.tags and math.dist(body.position, eye) <= sensor.range
        near = near and in_view(sensor, bodies[0], body.position)
        if near and is_visible(each, np.array(body.position), math.inf, eye, screens):
            place, velocity = turned(body.position - eye, -angle), turned(body.velocity, -angle)
            flags = [body.tag == tag for tag in sensor.tags]
            rows.append([1, *flags, *place / sensor.range, *velocity / (1 + abs(velocity))])
    out = np.zeros(sensor.spec.shape, np.float32)
    for index, row in enumerate(rows[: sensor.capacity]):
        out[index] = row
    return out


def _travel(each, eye, direction, length, radius):
    """By bisection: the longer a ray, the more that it touches."""

    def touches(distance):
        path = LineString([eye, eye + direction * distance]) if distance else Point(eye)
        return each.core.distance(path) <= each.radius + radius

    gap = each.core.distance(Point(eye))
    leads_away = gap > each.radius and each.core.distance(Point(eye + direction * 1e-6)) >= gap
    if leads_away or not touches(length):
        return math.inf
    low, high = 0.0, 0.0 if touches(0) else length
    while high - low > 1e-8:
        middle = (low + high) / 2
        low, high = (low, middle) if touches(middle) else (middle, high)
    return high


def _way_out(ground, eye, direction, length):
    """How far a line stays within a region."""
    outside = LineString([eye, eye + direction * length]).difference(ground)
    return math.inf if outside.is_empty else outside.distance(Point(eye))


def rays(sensor, bodies):
    heading, count, out = bodies[0].angle * sensor.rotate, sensor.rays_per_side, []
    eye = bodies[0].position + turned(sensor.offset, heading)
    solids = [each for each in others(bodies) if each.body.tag not in (*sensor.ignore, *sensor.within)]
    holders = [each for each in others(bodies) if each.body.tag in sensor.within]
    ground = shapely.union_all([each.core.buffer(each.radius, quad_segs=512) for each in holders])
    steps = [0, *(side * k for k in range(1, count + 1) for side in (-1, 1))]
    given = isinstance(sensor.angles, tuple)
    for angle in sensor.angles if given else [sensor.half_angle * step / max(count, 1) for step in steps]:
        direction = turned((0, 1), heading + angle)
        hits = [
            (_travel(s, eye, direction, sensor.length, sensor.radius), s.area, s.body.tag) for s in solids
        ]
        hits += [(_way_out(ground, eye, direction, sensor.length), math.inf, "")] if sensor.within else []
        distance, _, tag = min(hits, default=(math.inf, 0, None))
        missed = distance == math.inf
        out += [not missed and tag == each for each in sensor.tags]
        out += [missed, min(distance / sensor.length, 1)]
    return np.array(out, np.float32)


def picture(sensor, bodies, floor, margin=1.42):
    """A following camera's colours, and which pixels are more than `margin` pixels from any edge."""
    (height, width), pixel = sensor.shape, sensor.extent / sensor.shape[1]
    rows, columns = np.mgrid[:height, :width]
    local = np.stack([columns - (width - 1) / 2, (height - 1) / 2 - rows], axis=-1) * pixel
    points = shapely.points(bodies[0].position + turned(local, bodies[0].angle * sensor.rotate))
    colors, sure = np.full((height, width, 3), floor, np.uint8), np.ones((height, width), bool)
    for each in sorted((solid(body) for body in bodies if body.alive), key=lambda each: -each.area):
        gap = shapely.distance(each.core, points)
        if each.core.area:
            gap = np.where(gap > 0, gap, -shapely.distance(each.core.exterior, points))
        colors[gap < each.radius] = each.body.color
        sure = (sure | (gap < each.radius)) & (abs(gap - each.radius) > margin * pixel)
    return colors, sure
