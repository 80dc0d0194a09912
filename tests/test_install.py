"""What pip installs, from a wheel or from a git URL, is whole and does the main job away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
TOP_FILES = (".gitignore", "LICENSE", "MANIFEST.in", "README.md", "pyproject.toml", "settings.ini", "setup.py")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files(package):
    return {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}


def wheel(source):
    "Built from the source archive, so that it has only what MANIFEST.in lets through."
    run(sys.executable, "-m", "build", "--no-isolation", cwd=source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "test"]):
        run("git", *settings, *step, cwd=source)
    return f"git+{source.as_uri()}"


def installed(pack, folder):
    "Install a copy of the project by way of `pack`, and give the folder that it is installed in."
    source, target = folder / "source", folder / "target"
    shutil.copytree(ROOT / "legal_lt", source / "legal_lt", ignore=shutil.ignore_patterns("__pycache__"))
    for name in TOP_FILES:
        shutil.copy(ROOT / name, source)
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]  # the dependencies are this environment's
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, pack(source))
    shutil.rmtree(source)
    return target


def test_an_install_from_git_has_every_file_and_the_command(tmp_path):
    target = installed(git_url, tmp_path)
    assert files(target / "legal_lt") == files(ROOT / "legal_lt") and (target / "bin/legal-lt").exists()


def test_an_install_from_a_wheel_trains_tags_and_evaluates(backbone, tmp_path):
    target, home = installed(wheel, tmp_path), tmp_path / "home"
    assert files(target / "legal_lt") == files(ROOT / "legal_lt")

    home.mkdir()
    away = {"cwd": home, "env": os.environ | {"PYTHONPATH": str(target)}}
    assert run(sys.executable, "-c", "import legal_lt; print(legal_lt.__file__)", **away).startswith(str(target))

    command = target / "bin/legal-lt"
    run(command, "train", "sample/train", "--out", "model", "--backbone", backbone("light"), "--epochs", "1", **away)
    scores = json.loads(run(command, "evaluate", "sample/test", "--model", "model", "--json", **away))
    assert 0 <= scores["avg_f1"] <= 1
    judgment = target / "legal_lt/assets/sample/judgment.txt"
    rows = [json.loads(line) for line in run(command, "tag", judgment, "--model", "model", **away).splitlines()]
    assert len(rows) > 5
    for row in rows:
        assert row["text"] in judgment.read_text(encoding="utf-8")
        assert row["scores"].keys() == scores["labels"].keys()
