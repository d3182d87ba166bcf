from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from study.samples import GRID, ball, save, two_lesions
from tsshapeseg import Grid, InputError, Region, Volume, compare, evaluate, measure_lesions
from tsshapeseg.files import Segment, Segmentation, as_segmentation
from tsshapeseg.files.slicer_nrrd import seg_nrrd_bytes

IMAGE, MASK = two_lesions()
LOAD = MASK.voxels.sum() * GRID.voxel_mm3 / 1000
OVERLAPPING = Segmentation(
    GRID,
    (
        Segment("Œdème 病变", Region.of(ball((20, 20, 10), 8)), (0.1, 0.5, 1.0), {"note": "a:b"}),
        Segment("core", Region.of(ball((22, 20, 10), 3)), (1.0, 0.25, 0.0)),
        Segment("apart", Region.of(ball((45, 40, 5), 2)), (0.0, 0.0, 0.0)),
    ),
)


@pytest.mark.parametrize(
    "voxels",
    [
        MASK.voxels * np.float32(1),
        MASK.voxels * 255,
        MASK.voxels * 0.99999,
        np.where(MASK.voxels, 1, np.nan),
        MASK.voxels[None],
        MASK.voxels.astype(np.int64),
    ],
)
def test_a_mask_gives_the_same_load_however_it_is_stored(tmp_path, voxels):
    table = measure_lesions(save(tmp_path / "m.nii.gz", replace(MASK, voxels=voxels)), IMAGE)
    assert (table.count, table.load_ml) == (2, pytest.approx(LOAD))


def test_a_mask_in_metres_gives_the_same_load(tmp_path):
    metres = np.diag([0.001, 0.001, 0.001, 1]) @ GRID.ijk_to_lps
    image = nibabel.Nifti1Image(MASK.voxels.T, np.diag([-1, -1, 1, 1]) @ metres)
    image.header.set_xyzt_units("meter")
    image.to_filename(tmp_path / "m.nii")
    sitk.WriteImage(Volume(MASK.voxels, Grid(GRID.shape, metres)).to_sitk(), nrrd := tmp_path / "m.nrrd")
    nrrd.write_bytes(nrrd.read_bytes().replace(b"kinds:", b'space units: "m" "m" "m"\nkinds:'))
    for path in tmp_path / "m.nii", nrrd:
        assert measure_lesions(path, IMAGE).load_ml == pytest.approx(LOAD)


def test_a_mask_stored_along_other_axes_is_laid_on_its_image():
    turned = sitk.PermuteAxes(sitk.Flip(MASK.to_sitk(), [True, False, True]), [2, 0, 1])
    assert np.array_equal(as_segmentation(turned, image=IMAGE).labels(), MASK.voxels)


def test_a_mask_of_another_scan_is_refused_by_name(tmp_path):
    shifted = GRID.ijk_to_lps.copy()
    shifted[:3, 3] = GRID.to_lps((2, 0, 0))
    with pytest.raises(InputError, match=r"other\.nii\.gz is on another grid"):
        measure_lesions(save(tmp_path / "other.nii.gz", Volume(MASK.voxels, Grid(GRID.shape, shifted))), IMAGE)


@pytest.mark.parametrize("scale", [None, 100, 255])
@pytest.mark.parametrize("blur", [0.55, 2])
def test_a_probability_map_is_refused(scale, blur):
    chance = ndimage.gaussian_filter(ball((30, 30, 30), 25, (60, 60, 60)).astype(float), blur)
    voxels = chance if scale is None else np.rint(chance * scale).astype(np.uint8)
    with pytest.raises(InputError, match="probability map"):
        measure_lesions(Volume(voxels, Grid.of_spacing(voxels.shape)))


def test_a_scan_is_not_a_mask():
    with pytest.raises(InputError, match="or a scan"):
        measure_lesions(IMAGE)


def test_a_label_for_each_tiny_lesion_is_a_mask():
    labels = np.zeros(GRID.shape, np.int32)
    labels[5, ::4, ::4] = np.arange(1, 169).reshape(12, 14)
    segmentation = as_segmentation(Volume(labels, GRID))
    assert measure_lesions(segmentation).count == 168
    assert [each.name for each in segmentation.only(["7", "Label 9", "999"]).segments] == ["Label 7", "Label 9"]


def test_overlapping_segments_keep_their_voxels_names_and_colours(tmp_path):
    (path := tmp_path / "s.seg.nrrd").write_bytes(seg_nrrd_bytes(OVERLAPPING))
    read = as_segmentation(path, image=IMAGE)
    for before, after in zip(OVERLAPPING.segments, read.segments, strict=True):
        assert (after.name, after.colour, after.region.dice(before.region)) == (before.name, before.colour, 1)
        assert before.tags.items() <= after.tags.items()
    assert read.labels()[10, 20, 22] == 2
    with pytest.raises(InputError, match=r"no segment '1'\. The segments are: Œdème 病变, core, apart"):
        read.only(["1"])


def test_bytes_that_are_not_utf8_cost_only_their_own_letters(tmp_path):
    (path := tmp_path / "s.seg.nrrd").write_bytes(seg_nrrd_bytes(OVERLAPPING).replace(b"a:b", b"a:\xe9"))
    assert as_segmentation(path).segments[0].tags["note"] == "a:\N{REPLACEMENT CHARACTER}"


def test_an_empty_segmentation_has_no_load_whatever_grid_it_was_saved_on(tmp_path):
    void = Segmentation(Grid.of_spacing((1, 1, 1)), (Segment("Lesions", Region.empty(3)),))
    (path := tmp_path / "s.seg.nrrd").write_bytes(seg_nrrd_bytes(void))
    assert measure_lesions(path, IMAGE).by_segment == {"Lesions": (0, 0)}
    assert len(evaluate(path, MASK).missed) == len(evaluate(MASK, path).extra) == compare(path, MASK).counts["new"] == 2
