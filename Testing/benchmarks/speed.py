"""Times every feature through the library, the effect, the logic and the command line. Run it on an idle machine."""

import subprocess
import sys
from pathlib import Path

PARTS = {
    "Library": ["library_speed.py"],
    "Training": ["library_speed.py", "--training"],
    "Effect and logic": ["effect_speed.py"],
    "Measuring and the command line": ["study_speed.py"],
    "Batch": ["study_speed.py", "--batch"],
}

if __name__ == "__main__":
    for title, (script, *arguments) in PARTS.items():
        print(f"\n## {title}\n", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
