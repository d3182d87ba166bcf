import gzip
from dataclasses import replace

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from study.samples import save, save_enhanced, save_series, tilted
from tsshapeseg import Grid, InputError, Volume
from tsshapeseg.files import read_volume

RAS = np.diag([-1.0, -1, 1, 1])
VOXELS = np.random.default_rng(0).integers(-500, 2000, (3, 5, 6, 7)).astype(np.int16)
GRID = tilted(VOXELS.shape[1:])
SCAN, CINE = Volume(VOXELS[0], GRID), Volume(VOXELS, GRID, 0.25)
SHEARED = Grid(GRID.shape, GRID.ijk_to_lps @ [[1, 0, 0, 0], [0, 1, 0.33, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def assert_same(read, expected):
    np.testing.assert_array_equal(read.voxels, expected.voxels)
    np.testing.assert_allclose(read.grid.ijk_to_lps, expected.grid.ijk_to_lps, atol=1e-4)
    assert read.frame_seconds == pytest.approx(expected.frame_seconds)


def nifti(volume, kind=nibabel.Nifti1Image, header=None):
    return kind(volume.voxels.T, RAS @ volume.grid.ijk_to_lps, header)


def patched(path, **fields):
    raw = path.read_bytes()
    header = np.frombuffer(raw[:348], nibabel.nifti1.header_dtype).copy()
    for name, value in fields.items():
        header[name] = value
    path.write_bytes(header.tobytes() + raw[348:])
    return path


@pytest.fixture
def plain(tmp_path):
    nifti(SCAN).to_filename(tmp_path / "w.nii")
    return tmp_path / "w.nii"


@pytest.mark.parametrize("suffix", ["nii", "nii.gz", "nrrd", "nhdr", "mha", "mhd"])
@pytest.mark.parametrize("volume", [SCAN, CINE])
def test_each_format_is_read_from_any_path(tmp_path, suffix, volume):
    (folder := tmp_path / "plain").mkdir()
    sitk.WriteImage(volume.to_sitk(), folder / f"scan.{suffix}", True)
    assert_same(read_volume(folder.rename(tmp_path / "снимки 患者 é") / f"scan.{suffix}"), volume)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("flip", [1, -1])
def test_a_qform_alone_places_the_scan(tmp_path, kind, order, flip):
    volume = replace(SCAN, grid=Grid(GRID.shape, GRID.ijk_to_lps * (flip, 1, 1, 1)))
    image = nifti(volume, kind, kind.header_class(endianness=order))
    image.set_qform(image.affine, 1)
    image.set_sform(None, 0)
    image.to_filename(tmp_path / "q.nii")
    assert_same(read_volume(tmp_path / "q.nii"), volume)


@pytest.mark.parametrize("qform_code", [0, 1])
def test_a_sheared_sform_is_kept(tmp_path, qform_code):
    nifti(replace(SCAN, grid=SHEARED)).to_filename(tmp_path / "s.nii")
    assert_same(read_volume(patched(tmp_path / "s.nii", qform_code=qform_code)), replace(SCAN, grid=SHEARED))


def test_the_sform_wins_over_pixdim(plain):
    assert_same(read_volume(patched(plain, pixdim=1)), SCAN)


@pytest.mark.parametrize(("slope", "expected"), [(0, SCAN.voxels), (np.nan, SCAN.voxels), (2, 2 * SCAN.voxels + 5)])
def test_scaling_needs_a_slope(plain, slope, expected):
    assert np.array_equal(read_volume(patched(plain, scl_slope=slope, scl_inter=5)).voxels, expected)


def test_nan_and_infinity_stay(tmp_path):
    volume = replace(SCAN, voxels=np.where(SCAN.voxels > 1000, np.nan, np.where(SCAN.voxels < 0, np.inf, 1.5)))
    nifti(volume).to_filename(tmp_path / "n.nii.gz")
    assert_same(read_volume(tmp_path / "n.nii.gz"), volume)


def test_the_named_file_is_read_and_not_its_neighbour(plain):
    other = replace(SCAN, voxels=VOXELS[1])
    assert_same(read_volume(save(plain.with_suffix(".nii.gz"), other)), other)


@pytest.mark.parametrize("volume", [SCAN, CINE, replace(SCAN, grid=SHEARED)])
def test_written_nifti_is_read_by_nibabel(tmp_path, volume):
    image = nibabel.load(save(tmp_path / "out.nii.gz", volume))
    assert np.array_equal(image.dataobj, volume.voxels.T)
    for matrix in [image.get_sform(), *[image.get_qform()] * int(image.header["qform_code"])]:
        np.testing.assert_allclose(RAS @ matrix, volume.grid.ijk_to_lps, atol=1e-4)
    assert image.header["qform_code"] == (volume.grid is GRID)


@pytest.mark.parametrize("volume", [SCAN, CINE, replace(SCAN, grid=SHEARED)], ids=["plain", "cine", "gantry tilt"])
def test_a_dicom_series_is_stacked_by_position_and_time(tmp_path, volume):
    folder = save_series(tmp_path / "série 1", volume)
    save(folder / "notes.txt", "not DICOM")
    (folder / "IM0 copy").write_bytes((folder / "IM0").read_bytes())
    assert_same(read_volume(folder), volume)


def test_each_frame_of_an_enhanced_file_has_its_own_rescale_and_time(tmp_path):
    slopes = np.arange(1, 16).reshape(3, 5)
    expected = replace(CINE, voxels=VOXELS * slopes[..., None, None] - np.arange(5)[:, None, None])
    assert_same(read_volume(save_enhanced(tmp_path / "e.dcm", CINE, slopes)), expected)


@pytest.mark.parametrize("compressor", ["RLE", "JPEG"])
def test_compressed_dicom_is_rescaled_once(tmp_path, compressor):
    for path in save_series(tmp_path / "series", SCAN, RescaleSlope=2, RescaleIntercept=-1024).iterdir():
        dataset = pydicom.dcmread(path)
        if compressor == "RLE":
            dataset.compress(pydicom.uid.RLELossless)
        else:
            sitk.WriteImage(
                sitk.GetImageFromArray(dataset.pixel_array), tmp_path / "a.dcm", True, compressor=compressor
            )
            packed = pydicom.dcmread(tmp_path / "a.dcm")
            assert packed.file_meta.TransferSyntaxUID.is_compressed
            dataset["PixelData"] = packed["PixelData"]
            dataset.file_meta.TransferSyntaxUID = packed.file_meta.TransferSyntaxUID
        dataset.save_as(path)
    assert_same(read_volume(tmp_path / "series"), replace(SCAN, voxels=SCAN.voxels * 2 - 1024))


def test_one_file_names_its_series_among_several(tmp_path):
    other = replace(SCAN, voxels=VOXELS[1])
    save_series(save_series(tmp_path, SCAN), other, "T2-", SeriesInstanceUID="1.2.4")
    with pytest.raises(InputError, match=r"2 series.*T2-0"):
        read_volume(tmp_path)
    assert_same(read_volume(tmp_path / "T2-3"), other)


def test_a_volume_sequence_as_slicer_saves_it(tmp_path):
    header = """NRRD0004
        type: short
        dimension: 4
        space: left-posterior-superior
        sizes: 7 6 5 3
        space directions: (1,0,0) (0,1,0) (0,0,2) none
        kinds: domain domain domain list
        units: "" "" "" "ms"
        endian: little
        encoding: raw
        space origin: (0,0,0)
        axis 3 index values:=0 50 100

        """
    (path := tmp_path / "a.seq.nrrd").write_bytes(header.replace(8 * " ", "").encode() + VOXELS.astype("<i2").tobytes())
    assert_same(read_volume(path), Volume(VOXELS, Grid.of_spacing(GRID.shape, (1, 1, 2)), 0.05))


def test_uneven_slices_are_refused(tmp_path):
    files = sorted(
        save_series(tmp_path, SCAN).iterdir(), key=lambda path: pydicom.dcmread(path).ImagePositionPatient[2]
    )
    files[2].unlink()
    with pytest.raises(InputError, match=r"not evenly spaced.*1\.300 to 2\.600"):
        read_volume(tmp_path)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "z.nrrd", "z.mha", "a.dcm"])
@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_a_truncated_file_is_refused_by_name(tmp_path, name, share):
    path = tmp_path / name
    if name == "a.dcm":
        save_enhanced(path, CINE, np.ones((3, 5)))
    else:
        sitk.WriteImage(CINE.to_sitk(), path, name[0] == "z")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=name):
        read_volume(path)


@pytest.mark.parametrize("element", [b"\x20\0\x13\0IS", b"\x28\0\x30\0DS"], ids=["instance number", "spacing"])
def test_a_damaged_dicom_element_is_refused_by_name(tmp_path, element):
    path = save_series(tmp_path, SCAN) / "IM1"
    path.write_bytes(path.read_bytes().replace(element, element[:4] + b"QQ"))
    with pytest.raises(InputError, match="IM1"):
        read_volume(tmp_path)


def test_a_changed_bit_fails_the_checksum(plain):
    packed = bytearray(gzip.compress(plain.read_bytes(), 0))
    packed[500] ^= 1
    plain.with_suffix(".nii.gz").write_bytes(packed)
    with pytest.raises(InputError, match="damaged"):
        read_volume(plain.with_suffix(".nii.gz"))


def test_a_size_past_the_limit_is_refused_from_the_header(plain, tmp_path):
    header = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 30000 30000 30000\nencoding: raw\n\n"
    for path in patched(plain, dim=(3, 30000, 30000, 30000, 1, 1, 1, 1)), save(tmp_path / "big.nrrd", header):
        with pytest.raises(InputError, match="limit is 2,000,000,000"):
            read_volume(path)


def test_what_is_no_scan_is_refused(tmp_path):
    sitk.WriteImage(sitk.Image([4, 4, 4], sitk.sitkVectorUInt8, 3), tmp_path / "rgb.nrrd")
    sitk.WriteImage(sitk.Image([4, 4, 4], sitk.sitkVectorUInt8, 3), tmp_path / "rgb.nii")
    save(tmp_path / "a.png", "a picture")
    for name, cause in {
        "": "no DICOM images",
        "gone.nii": "No such file",
        "a.png": "not NIfTI",
        "rgb.nrrd": "3 values a voxel",
        "rgb.nii": "colour",
    }.items():
        with pytest.raises(InputError, match=cause):
            read_volume(tmp_path / name)
