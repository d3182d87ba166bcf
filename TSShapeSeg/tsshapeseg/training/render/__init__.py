"""Rendered 3D scans with known lesions. They stand in for the kinds of scan that may not be trained on."""
