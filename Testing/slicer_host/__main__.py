"""Opens the module in a window, on a scan or on the phantom: python -m slicer_host [SCAN]"""

import sys

import slicer

from slicer_host import User

user = User()
user.show()
if len(sys.argv) == 1:
    user.logic.preset = "ms-lesion"
    user.open(user.logic.add_phantom()[0])
elif volume := slicer.modules.volumes.logic().AddArchetypeVolume(sys.argv[1], "Scan", 0):
    user.open(volume)
else:
    sys.exit(f"Slicer cannot read {sys.argv[1]}.")
slicer.app._native.exec()
