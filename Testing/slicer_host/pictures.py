"""Remakes the manual's screenshots and animation, on the phantom: python -m slicer_host.pictures"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from slicer_host import User
from slicer_host.scenes import A, B, C, D, boundary, moved

RESOURCES = Path(__file__).parents[2] / "Resources"
ARROW = np.array([(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)])


class Camera:
    def __init__(self, user):
        self.user, self.frames, self.durations, self.caption, self.at = user, [], [], "", (64, 75, 24)

    def shot(self):
        self.user.wait(0)
        image, screen = Image.fromqpixmap(self.user.window.grab()).convert("RGB"), self.user.view._native
        corner, pen = screen.mapTo(self.user.window, screen.rect().bottomLeft()), ImageDraw.Draw(image)
        tip = corner.x() + self.user.xy[0], corner.y() - self.user.xy[1]
        pen.polygon([*map(tuple, (ARROW + tip).tolist())], "white", "black")
        place, font = (corner.x() + screen.width() / 2, corner.y() - 22), ImageFont.load_default(20)
        pen.text(place, self.caption, "white", font, "mm", stroke_width=3, stroke_fill="black")
        return image

    def hold(self, milliseconds):
        self.frames.append(self.shot())
        self.durations.append(milliseconds)

    def go(self, point, steps=3, **held):
        """Arrives from close by, as a reader who has found the lesion does."""
        start = np.add(point, np.clip(np.subtract(self.at, point), -3, 3) * (1, 1, 0))
        for between in np.linspace(start, point, steps):
            self.user.hover(between, **held)
            self.hold(140)
        self.at = point


def main():
    user = User()
    user.show(1120, 720)
    user.logic.preset = "ms-lesion"
    user.open(user.logic.add_phantom()[0])
    user.zoom((64, 75, 24), 125)
    camera = Camera(user)

    camera.caption = "Hover to preview, click to draw"
    camera.go(A)
    camera.hold(700)
    user.click(A)
    camera.hold(900)
    camera.caption = "Shift-click to correct, Backspace to take it back"
    edge = moved(boundary(A, 8)[0], 0, -3)
    camera.go(edge, shift=True)
    user.click(edge, shift=True)
    camera.hold(900)
    user.press("BackSpace")
    camera.hold(700)
    camera.caption = "P carries it through the lesion"
    user.hover(A)
    user.press("p")
    for step in (0, 2, 4, 5, 2):
        user.hover(moved(A, k=step))
        camera.hold(380)

    camera.caption = "Or trace the boundary"
    user.press("m")
    anchors = boundary(B, 4)
    for at, anchor in enumerate([*anchors, anchors[0]]):
        camera.go(anchor, 2)
        if at == 3:
            camera.caption, caption = "", camera.caption
            camera.shot().save(RESOURCES / "trace.png")
            camera.caption = caption
        user.click(anchor)
        camera.hold(300)
    user.press("p")
    user.press("m")
    camera.hold(900)

    camera.caption = "S suggests more; Enter accepts"
    user.effect.panel.options["whole"].click()
    user.send("Leave")
    user.press("s")
    for _ in range(3):
        camera.hold(1100)
        user.press("Return")
    if user.effect.session.tool.is_reviewing:
        user.press("Delete")
    user.scroll_to(A)
    camera.caption = ""
    camera.hold(2200)

    user.hover(C)
    user.press("Delete")
    user.press("Delete")
    user.click(D)
    user.hover(moved(C, k=1))
    user.effect.panel.status.say("")
    camera.shot().save(RESOURCES / "outline.png")
    palette = Image.fromarray(np.vstack(camera.frames[::5])).quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in camera.frames)
    first.save(RESOURCES / "reading.gif", save_all=True, append_images=rest, duration=camera.durations, loop=0)


if __name__ == "__main__":
    main()
