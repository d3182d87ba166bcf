"""Trains a lab's own preset."""

import qt

from TSShapeSegLib.busy import require_scikit_learn
from TSShapeSegLib.controls import Status, button, fold, label, open_page, row, save_path
from TSShapeSegLib.study_logic import StudyLogic


class TrainingPanel:
    def __init__(self, logic: StudyLogic) -> None:
        self.logic, self.status, about = logic, Status(), label()
        about.text = "Teaches the current preset further on finished segmentations. It takes a few minutes."
        self.buttons = {
            "scene": button("From this scene…", "Each segmentation, with its source volume.", self._from_scene),
            "folder": button("From a folder…", "A folder for each case, with image.* and mask.*", self._from_folder),
        }
        self.widget, form = fold("Train a preset")
        for part in (about, row(*self.buttons.values()), self.status.widget):
            form.addRow(part)

    def _from_scene(self) -> None:
        self._train(None)

    def _from_folder(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, "The folder of labelled cases"):
            self._train(folder)

    def _train(self, folder: str | None) -> None:
        with self.status.attempt("Training") as progress:
            require_scikit_learn()
            if not (path := save_path(self.widget, "Save the new preset", "custom.npz")):
                return
            training = self.logic.train(folder, path, overwrite=path.exists(), progress=progress)
            self.logic.preset = path
            scores = [", ".join(f"{name}: {value}" for name, value in each.items()) for each in training.accuracy]
            unscored = "With one patient, its accuracy could not be measured."
            self.status.say("\n".join([f"Saved {path}, and chose it as the preset.", *(scores or [unscored])]))
            open_page(path.with_suffix(".html"))
