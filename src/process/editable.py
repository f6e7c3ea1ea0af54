# Prints each folder that this Python imports source from, after a NUL.
import sys

# The current folder comes first on the path, and may hide a standard module.
sys.path = [folder for folder in sys.path if folder]
import os

# A .pth file or an egg-link adds to the path.
folders = list(sys.path)

# A finder maps each package to its place: setuptools' in a module, and that of `editables` in a class.
places: "list[tuple[str, str]]" = []
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        places += getattr(module, "MAPPING", {}).items()
for finder in sys.meta_path:
    places += getattr(finder, "_redirections", {}).items()

for package, place in places:
    place = os.path.splitext(place)[0] if place.endswith(".py") else place
    place = os.path.dirname(place) if os.path.basename(place) == "__init__" else place
    tail = os.sep + package.replace(".", os.sep)
    # No entry on the path can give a package another name than its folder has.
    if place.endswith(tail):
        folders.append(place[: -len(tail)])

for folder in folders:
    is_installed_copy = {"site-packages", "dist-packages"} & set(folder.split(os.sep))
    if not is_installed_copy:
        sys.stdout.buffer.write(b"\0" + os.fsencode(folder))
