"""The package is exactly what the notebooks export, the notebooks are clean, and the site hangs together."""

import json
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import yaml

ROOT = Path(__file__).parent.parent
NBS = ROOT / "nbs"
CACHES = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints")


def modules(root):
    return [path for path in (root / "legal_lt").rglob("*.py") if not path.is_relative_to(root / "legal_lt/assets")]


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in (*modules(root), *(root / "nbs").rglob("*.ipynb"))}


def test_exporting_and_cleaning_change_nothing(tmp_path):
    for folder in ("nbs", "legal_lt"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=CACHES)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    before = contents(tmp_path)
    for module in modules(tmp_path):  # export alone would leave the module of a deleted notebook
        module.unlink()
    for command in ("nbdev-export", "nbdev-clean"):
        subprocess.run([Path(sysconfig.get_path("scripts"), command)], cwd=tmp_path, check=True)
    after = contents(tmp_path)
    changed = sorted(str(path) for path in before | after if before.get(path) != after.get(path))
    assert not changed, f"run `make export` and commit: {', '.join(changed)}"


def listed(entry):
    "The pages under one entry of the sidebar, with repeats."
    if isinstance(entry, list):
        return [page for each in entry for page in listed(each)]
    if isinstance(entry, dict):
        return listed([entry[key] for key in ("href", "contents") if key in entry])
    return list(NBS.glob(entry)) if "*" in entry else [NBS / entry]


def test_the_sidebar_lists_every_page_once():
    sidebar = yaml.safe_load((NBS / "sidebar.yml").read_text(encoding="utf-8"))["website"]["sidebar"]
    pages = [path for path in NBS.rglob("*") if path.suffix in (".ipynb", ".qmd", ".md")]
    pages = {path for path in pages if not any(part[0] in "._" for part in path.relative_to(NBS).parts)}
    found = listed(sidebar)
    missing = sorted(page.relative_to(NBS).as_posix() for page in pages - set(found))
    assert not missing, f"add to nbs/sidebar.yml, in reading order: {', '.join(missing)}"
    assert not [page for page in found if not page.is_file() or found.count(page) > 1]


def test_links_between_pages_lead_somewhere():
    prose = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", ROOT / "CONTRIBUTING.md")}
    for path in NBS.rglob("*.ipynb"):
        if ".ipynb_checkpoints" not in path.parts:
            cells = json.loads(path.read_bytes())["cells"]
            prose[path] = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    broken = [
        f"{path.relative_to(ROOT)} -> {target}"
        for path, text in prose.items()
        for target in re.findall(r"\]\(([^:)#\s]+\.(?:ipynb|md))[)#]", text)
        if not (path.parent / target).is_file()
    ]
    assert not broken, ", ".join(broken)
