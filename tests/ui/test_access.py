import json
import shutil
import sys

import httpx
import pytest

import kevui
from kevui.storage.accounts import ROLES
from kevui.ui.endpoints import ENDPOINTS
from tests.support import processes
from tests.support.people import PASSWORD, PEOPLE, action, signed_in
from tests.support.processes import App
from tests.support.rows import QUESTIONS, ROOT, nested_row, write
from tests.support.sign_in import SignIn

FOR_BLIND = "dataset list members rows cases state poll tokens packed"
WHO_MAY = {
    "viewer": f"{FOR_BLIND} chart compare compare_answers salience order survey python examples form play play_tokens"
    " download audit audit_question audit_file threshold",
    "labeler": "act undo claim keep bulk alike",
    "owner": "save open upload model score push team request_answers send_again blind adjudicate reapply rule"
    " split_cases receive add_cases purge"
    " spot_check fill cancel_fill"
    " changes dismiss model_runs"
    " table pick_columns write_questions try_questions try_tokens"
    " edit add_question edit_case"
    " next_step runs preflight train train_twin stop_run delete_run compare_runs",
}
"""Stated here a second time, so that a new endpoint fails this test until someone has decided."""

BLANK = {
    "refs": ["train.jsonl/a"],
    "question": "team",
    "questions": ["team"],
    "split": "train",
    "where": "",
    "page": "one",
    "listing": "",
    "holding": [],
    "actions": [],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    gold = {"team": {"billing": 0.8, "depot": 0.2}}
    write(folder / "data" / "train.jsonl", [nested_row(id, None, {"team": QUESTIONS["team"]}, gold) for id in "abc"])
    return folder


@pytest.fixture(scope="module")
def app(folder, accounts_file):
    shutil.copy(accounts_file, folder / "accounts.json")
    app = App(folder / "data", "--model", "none", "--accounts", folder / "accounts.json")
    app.people = signed_in(app)
    yield app
    app.kill()


def exposed(app):
    """kevui's own table, and any event that the page gives Gradio."""
    events = json.loads(app.get("config", app.people["ada"])[1])["dependencies"]
    return {*ENDPOINTS, *(its["api_name"] for its in events)}


def test_every_endpoint_as_each_role_and_signed_out(app):
    needs = {name: role for role, names in WHO_MAY.items() for name in names.split()}
    assert exposed(app) == set(needs)
    for endpoint, role in needs.items():
        for route in (f"run/{endpoint}", f"api/{endpoint}", f"call/{endpoint}", "queue/join"):
            assert app.get(f"gradio_api/{route}", body=b"{}")[0] == 401
        for name, its in PEOPLE.items():  # A dataset that is not open stops whoever gets past the role.
            reply = app.post(endpoint, BLANK | {"data": "none"}, app.people[name])[1]
            assert (b"you are a" in reply) == (ROLES.index(its) < ROLES.index(role)), (endpoint, name)


def test_signed_out_reaches_only_the_form_and_only_an_owner_uploads(app):
    for path in (
        "config",
        "kevui/js/core/server/api.js",
        "gradio_api/info",
        "gradio_api/file=x",
        "gradio_api/queue/data",
    ):
        assert app.get(path)[0] == 401
    assert b'type="password"' in app.get("")[1]
    assert [app.get("gradio_api/upload", app.people[name], b"{}")[0] == 403 for name in PEOPLE] == [
        True,
        True,
        True,
        False,
    ]
    forged = {"Cookie": app.people["bo"]["Cookie"].replace("bo|", "ada|").replace("bo%7C", "ada%7C")}
    assert forged != app.people["bo"] and app.post("list", {}, forged)[0] == 401


def test_the_server_names_the_author_and_a_labeler_neither_undoes_others_nor_settles_conflicts(app, folder):
    bo, cy, ada = (app.people[name] for name in ("bo", "cy", "ada"))
    (case,) = app.call("cases", bo, refs=["train.jsonl/c"])["value"]
    first, second = action(case, 0, "depot"), action(case, 0, "other")
    assert "another name" in app.call("act", bo, actions=[first | {"author": "ada"}])["error"]
    app.call("act", bo, actions=[first])
    (case,) = app.call("act", cy, actions=[second])["value"]["cases"]
    assert [entry["author"] for entry in kevui.open(folder / "data", where="id:c").history()] == ["bo", "cy"]
    assert "Only an owner" in app.call("undo", bo, entry=second["id"])["error"]
    for who, status in ((bo, "conflict"), (ada, "pending")):
        (case,) = app.call("act", who, actions=[action(case, 0, "depot")])["value"]["cases"]
        assert case["questions"][0]["status"] == status


def test_a_confirmation_of_a_gold_that_has_been_corrected_meanwhile_is_a_conflict(app):
    bo, cy = app.people["bo"], app.people["cy"]
    (seen,) = app.call("cases", bo, refs=["train.jsonl/b"])["value"]
    confirmation = action(seen, 0, "", "confirmation") | {"gold": action(seen, 0, "")["base"]}
    statuses = [
        app.call("act", who, actions=[sent])["value"]["cases"][0]["questions"][0]["status"]
        for who, sent in (
            (bo, confirmation | {"id": "while-it-held"}),
            (cy, action(seen, 0, "other") | {"heads": ["while-it-held"]}),
            (bo, confirmation),
        )
    ]
    assert statuses == ["untouched", "pending", "conflict"]


def test_only_a_labeler_has_a_queue_and_keeps_it_when_sent_to_a_case(app):
    assert app.call("list", app.people["vi"], sort="queue")["value"]["sort"] == ""
    listed = app.call("list", app.people["bo"], ref="train.jsonl/b")["value"]
    assert (listed["sort"], listed["cases"][0]["id"]) == ("queue", "b")


def test_a_blind_labeler_or_viewer_is_told_what_is_closed(app):
    bo, vi, ada = (app.people[name] for name in ("bo", "vi", "ada"))
    app.call("blind", ada, isBlind=True)
    try:
        for name in {*WHO_MAY["viewer"].split(), "keep", "bulk"} - set(FOR_BLIND.split()):
            assert "blind" in app.call(name, bo, **BLANK)["error"]
        for probe in ({"where": "gold:billing"}, {"where": "is:corrected"}, {"sort": "suspect"}):
            assert all("blind" in app.call("list", who, **probe)["error"] for who in (bo, vi))
        assert "blind" in app.call("download", vi, file="train.jsonl")["error"]
    finally:
        app.call("blind", ada, isBlind=False)


def test_accounts_change_under_a_running_app_and_failed_sign_ins_are_limited(app, folder):
    def users(*arguments, password=""):
        return processes.run("users", *arguments, "--accounts", folder / "accounts.json", input=password + "\n")

    assert (
        "at least 8" in users("add", "di", password="short").err
        and "already" in users("add", "BO", password=PASSWORD).err
    )
    assert users("add", "di", "--role", "viewer", password=PASSWORD).code == 0
    stored = (folder / "accounts.json").read_text()
    assert (
        PASSWORD not in stored
        and json.loads(stored)["version"] == 1
        and (folder / "accounts.json").stat().st_mode & 0o077 == 0
    )
    di = app.sign_in("di", PASSWORD)[1]
    users("role", "di", "--role", "labeler")
    assert app.call("list", di)["value"]["you"]["role"] == "labeler" and users().lines[-1] == {
        "name": "di",
        "role": "labeler",
    }
    users("password", "di", password="another one")
    assert app.post("list", {}, di)[0] == 401
    assert [app.sign_in(name, "a wrong guess")[0] for name in ("di", "Di", "DI") * 2] == [401] * 5 + [429]
    assert app.sign_in("di", "another one")[0] == 429 and app.sign_in("bo", PASSWORD)[0] == 303


def test_a_name_is_taken_in_any_letter_case_and_stays_in_the_form_as_text(app):
    status, shouted = app.sign_in("CY", PASSWORD)
    assert status == 303 and app.call("list", shouted)["value"]["you"]["name"] == "cy"
    again = httpx.post(f"{app.url}login", data={"username": '"><b>$x{0}', "password": "no"}, trust_env=False)
    assert 'value="&quot;&gt;&lt;b&gt;$x{0}"' in again.text
    onward = httpx.get(f"{app.url}login?case=b", headers=shouted, trust_env=False)
    assert (onward.status_code, onward.headers.get("location")) == (303, "./?case=b")


def test_a_sign_out_ends_that_session_alone_and_holds_after_a_restart(app):
    leaving = app.sign_in("cy", PASSWORD)[1]
    assert app.post("list", {}, leaving)[0] == 200
    httpx.get(f"{app.url}logout", headers=leaving, trust_env=False)
    assert app.post("list", {}, leaving)[0] == 401
    app.kill(), app.start()
    assert [app.post("list", {}, who)[0] for who in (leaving, app.people["cy"])] == [401, 200]


def test_the_last_owner_stays_until_there_is_another(accounts_file, tmp_path, cli):
    path = shutil.copy(accounts_file, tmp_path / "accounts.json")
    for change in (["remove", "ada"], ["role", "Ada", "--role", "labeler"]):
        result = cli("users", *change, "--accounts", path)
        assert result.code == 2 and "only owner" in result.err and path.read_bytes() == accounts_file.read_bytes()
    for change in (["role", "BO", "--role", "owner"], ["remove", "ada"]):
        assert cli("users", *change, "--accounts", path).code == 0
    assert cli("users", "--accounts", path).lines[-1] == {"name": "bo", "role": "owner"}


def test_an_accounts_file_of_each_version_opens_and_a_newer_one_is_refused(tmp_path, cli):
    from kevui.storage.accounts import Accounts

    known = Accounts.read(ROOT / "tests" / "fixtures" / "accounts-1" / "accounts.json")
    assert known.admits("ada", PASSWORD) and not known.admits("ada", "other") and not known.admits("nobody", "")
    assert "Upgrade kevui" in cli("users", "--accounts", write(tmp_path / "a.json", [{"version": 2}])).err


def test_another_address_with_no_accounts_is_refused(train, cli):
    result = cli("open", train, "--host", "0.0.0.0", "--model", "none", "--no-browser")
    assert result.code == 2 and "--anyone-can-write" in result.err


def test_on_a_space_the_spacefile_gives_roles_to_users_and_organisations(train, start_app):
    people = "mode: team\nowners: [Ada]\nlabelers: ['org:desk']\nviewers: [bo, vi]\n"
    (train.parent / "Spacefile").write_text(f"version: 1\ndataset: train.jsonl\nmodel: none\n{people}")
    shutil.copy(ROOT / "app.py", train.parent)
    with SignIn() as hub:
        command = [sys.executable, train.parent / "app.py"]
        app = start_app("--host", "127.0.0.1", command=command, env=hub.env(["read-memberships"]))
        assert b"login/huggingface" in app.get("")[1]
        assert app.post("list", {}, hub.session(app, "ada", lasts=-1))[0] == 401
        assert b"not in this Space" in app.get("", hub.session(app, "eve", "other"))[1]

        ada, bo, vi = hub.session(app, "ada"), hub.session(app, "bo", "Desk"), hub.session(app, "vi", "other")
        hub.is_down = True
        cy = hub.session(app, "cy", "desk", claims_orgs=True)
        assert [app.post("list", {}, who)[0] for who in (ada, bo, cy)] == [200, 503, 200]
        hub.is_down = False
        listed = [app.call("list", who)["value"] for who in (ada, vi, bo, bo, bo)]
        assert [its["you"]["role"] for its in listed] == ["owner", "viewer", "labeler", "labeler", "labeler"]
        assert listed[0]["journal"][0] == "fleeting"

        httpx.get(f"{app.url}logout", headers=ada, trust_env=False)
        assert [app.post("list", {}, who)[0] for who in (ada, cy)] == [401, 200]
        app.kill(), app.start()
        assert [app.post("list", {}, who)[0] for who in (ada, hub.session(app, "ada"))] == [401, 200]
        hub.shutdown()
