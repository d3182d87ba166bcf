"""What a segment is, in the codes that Slicer needs to export it as DICOM SEG."""

TERMINOLOGY_TAG = "TerminologyEntry"

_CONTEXT = "Segmentation category and type - DICOM master list"
_ABNORMAL = "SCT^49755003^Morphologically Altered Structure"
_TUMOUR = _ABNORMAL, "SCT^108369006^Neoplasm"
_BY_PRESET = {
    "liver-tumour": _TUMOUR,
    "brain-tumour": _TUMOUR,
    "cardiac": ("SCT^123037004^Anatomical Structure", "SCT^87878005^Left ventricle"),
}


def terminology(preset: str = "general") -> str:
    """The value of `TERMINOLOGY_TAG` for what a preset outlines."""
    category, kind = _BY_PRESET.get(preset, (_ABNORMAL, "SCT^4147007^Mass"))
    return f"{_CONTEXT}~{category}~{kind}~^^~Anatomic codes - DICOM master list~^^~^^"
