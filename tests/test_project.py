"""The repository as a package and as a Space."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

import kevui
from tests.support import processes
from tests.support.rows import DEMO, ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_requirements_are_in_step_with_pyproject():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == PROJECT["dependencies"]


def test_the_front_matter_describes_a_space_that_can_run():
    front = yaml.safe_load((ROOT / "README.md").read_text(encoding="utf-8").split("---")[1])
    gradio = next(r for r in map(Requirement, PROJECT["dependencies"]) if r.name == "gradio")
    assert front["sdk"] == "gradio" and front["sdk_version"] in gradio.specifier
    assert (ROOT / front["app_file"]).is_file() and len(front["short_description"]) <= 60
    assert front["python_version"] in Requirement(f"python{PROJECT['requires-python']}").specifier


def test_the_demo_is_clean_but_for_what_is_planted():
    data = kevui.open(DEMO)
    cases = list(data.cases())
    assert len(cases) == 80 and {case.split for case in cases} == {"train", "validation", "test"}
    assert [finding.code for finding in data.check()] == ["leak"]
    assert "summer-desk-0031" in {f.case for f in data.check(layout="laya") if f.code == "train-serve-skew"}


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.*")}


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installed_outside_the_checkout_it_has_its_assets_and_demo(tmp_path, start_app, route):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    shutil.copy(ROOT / ".gitignore", source)
    if route == "wheel":
        subprocess.run(
            [sys.executable, "-m", "build", "--wheel", "-o", tmp_path, source], check=True, capture_output=True
        )
        (target,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init"], ["add", "-A"], ["commit", "-m", "all"]):
            subprocess.run([*git, *step], check=True, capture_output=True)
        target = f"git+{source.as_uri()}"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    paths = sysconfig.get_paths(vars={"base": tmp_path / "env", "platbase": tmp_path / "env"})
    scripts = Path(paths["scripts"])
    pip = [sys.executable, "-m", "pip", "--python", shutil.which("python", path=scripts)]
    subprocess.run([*pip, "install", "--no-deps", target], check=True, capture_output=True)
    # The libraries are borrowed. Their folder's own .pth files, which lead to the checkout, are not read.
    (Path(paths["purelib"]) / "libraries.pth").write_text(sysconfig.get_paths()["purelib"] + os.linesep)
    shutil.rmtree(source)

    command = [shutil.which("kevui", path=scripts)]
    assert len(processes.run("cases", "demo", command=command, cwd=tmp_path).lines) == 80
    assert files_in(Path(paths["purelib"]) / "kevui" / "_assets") == files_in(ROOT / "assets")
    if route == "wheel":
        started = start_app("--model", "none", command=command, cwd=tmp_path)
        assert started.call("list")["value"]["cases"][0]["id"] == "spring-desk-0001"
        for asset in ("css/base.css", "js/review/index.js", "plotly.js"):
            assert started.get(f"kevui/{asset}")[0] == 200
