from dataclasses import replace

import numpy as np
import pytest

from study.samples import CENTRES, GRID, ball, two_lesions
from tsshapeseg import Cancelled, InputError, Region, Segmenter, measure_lesions
from tsshapeseg.files.points import Click
from tsshapeseg.study import segment_points

IMAGE, MASK = two_lesions()
SMALL, LARGE = (Click((*centre, 0)) for centre in CENTRES)


def outlined(*clicks, image=IMAGE, **keywords):
    return segment_points(Segmenter(image), clicks, **keywords).frames


def test_each_point_gives_a_whole_lesion_with_its_number_and_location():
    (result,) = outlined(replace(LARGE, location="deep"), replace(SMALL, axis=0))
    assert result.union.dice(Region.of(MASK.voxels)) > 0.8
    first, second = measure_lesions(result).lesions
    assert (first.id, first.location, second.id, second.location) == (1, "deep", 2, "")
    assert first.voxels > second.voxels


def test_without_propagation_only_the_clicked_slices_are_drawn():
    labels = outlined(SMALL, LARGE, propagate=False)[0].labels()
    assert np.flatnonzero(labels.any(axis=(1, 2))).tolist() == [9, 10]


@pytest.mark.parametrize("other", [LARGE, replace(LARGE, axis=1)])
def test_a_corrected_section_stays_as_drawn_in_any_order(other):
    corrected = Click((40, 32, 12, 0), through=((42, 32, 12, 0),))
    first, second = (outlined(*clicks)[0].labels() for clicks in ((other, corrected), (corrected, other)))
    assert np.array_equal(first, second)
    drawn = Segmenter(IMAGE).outline(corrected.point, corrected.through).mask()
    rows = np.arange(GRID.shape[1]) != (32 if other.axis == 1 else -1)  # the other click's own section stays too
    assert np.array_equal(first[12][rows] > 0, drawn[rows])


def test_segments_are_outlined_apart_from_each_other():
    (result,) = outlined(replace(SMALL, segment="A"), replace(LARGE, segment="B"), replace(SMALL, segment="B"))
    assert {name: total.lesions for name, total in measure_lesions(result).by_segment.items()} == {"A": 1, "B": 2}


def test_a_point_is_followed_through_time():
    cine = replace(IMAGE, voxels=np.stack([two_lesions((4.2, radius))[0].voxels for radius in (5, 5.6, 6.2)]))
    frames = outlined(Click((*CENTRES[1], 1)), image=cine)
    for frame, radius in zip(frames, (5, 5.6, 6.2), strict=True):
        assert frame.union.dice(Region.of(ball(CENTRES[1], radius))) > 0.7


def test_a_point_with_nothing_to_outline_is_named():
    with pytest.raises(InputError, match=r"^Line 7: "):
        outlined(replace(SMALL, source="Line 7"), image=replace(IMAGE, voxels=np.zeros(GRID.shape)))


def test_it_can_be_cancelled():
    def progress(done):
        if done > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        outlined(SMALL, LARGE, progress=progress)
