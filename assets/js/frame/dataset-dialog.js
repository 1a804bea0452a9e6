/** Choosing a split, opening or uploading other data, and downloading the corrected files. */
/** @import {DatasetView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { button, el, fill, prose, setText, showText, whenChanged } from "../core/base/dom.js";
import { changed, dataHandle, onChange, store, toast } from "../core/base/store.js";
import { findingWords, megabytes, plural } from "../core/base/words.js";
import { call, download, messageOf, url, visitor } from "../core/server/api.js";
import { delivered } from "../core/work/labelling.js";
import { show } from "../core/work/list.js";
import { setupDialog } from "../setup/index.js";
import { acceptDrops } from "./dropping.js";
import { remedyButtons } from "./remedies.js";
import { openAdd, openPurge, openSplit } from "./row-dialogs.js";

export const datasetDialog = { open: () => {} };

/** @param {Parts} parts */
export function mountDatasetDialog(parts) {
  const dialog = parts["dataset-dialog"];

  /** @param {() => Promise<unknown>} deed */
  async function attempt(deed) {
    showText(parts["open-error"], "");
    store.isOpening = true;
    changed();
    try {
      await deed();
      dialog.close();
    } catch (error) {
      showText(parts["open-error"], messageOf(error));
      parts["open-error"].scrollIntoView({ block: "nearest" });
    }
    store.isOpening = false;
    changed();
  }

  /** The dialog shows that they are on their way, and why they are refused. @param {File[]} files */
  function openFiles(files) {
    if (!files.length || store.isOpening) return;
    if (!dialog.open) dialog.showModal();
    attempt(() => upload(files));
  }

  /** @param {DatasetView} dataset */
  function draw(dataset) {
    setText(parts["dataset-button"], `${dataset.name} · ${store.split || "all splits"}`);
    setText(parts["dataset-name"], dataset.name);
    const places = dataset.notes.length ? dataset.notes : [dataset.folder];
    fill(parts["dataset-notes"], places.map((note) => note && el("p", "", note)));
    const total = (/** @type {"cases" | "decisions"} */ name) =>
      dataset.splits.reduce((sum, split) => sum + split[name], 0);
    const all = dataset.splits.length > 1 ? [{ name: "", cases: total("cases"), decisions: total("decisions") }] : [];
    fill(
      parts.splits,
      [...dataset.splits, ...all].map(({ name, cases, decisions }) =>
        button(
          name === store.split ? "chosen" : "",
          () => attempt(() => show({ split: name })),
          prose("", name || "all splits"),
          el("span", "quiet", `${plural(cases, "case")} · ${plural(decisions, "decision")}`),
        )
      ),
    );
    fill(
      parts.downloads,
      dataset.downloads.map(([name, file]) =>
        button("chip", () => attempt(() => downloadCorrected(file)), `↓ ${name}`)
      ),
    );
    const more = dataset.problemCount - dataset.problems.length;
    fill(parts.problems, [
      ...dataset.problems.map((problem, n) =>
        el(
          "p",
          `notice ${problem.severity === "error" ? "bad" : ""}`,
          findingWords(problem),
          remedyButtons(dataset.remedies[n]),
        )
      ),
      more > 0 && el("p", "quiet", `And ${plural(more, "more problem")}. kevui check lists them all.`),
    ]);
    parts["problems-section"].hidden = !dataset.problemCount;
    parts.opener.hidden = store.you.role !== "owner";
    parts["rows-section"].hidden = parts.opener.hidden;
    parts.purge.hidden = store.journal[0] === "sandbox";
    parts["table-section"].hidden = parts.opener.hidden || !dataset.table;
    parts.invite.hidden = parts.opener.hidden ||
      !(dataset.isDemo || (store.journal[0] === "sandbox" && store.isFirstDataset));
    parts.downloader.hidden = store.you.isBlind;
    parts["open-form"].hidden = parts["push-form"].hidden = !store.you.isTrusted;
  }

  parts["dataset-button"].onclick = datasetDialog.open = () => dialog.showModal();
  parts["open-form"].onsubmit = (event) => {
    event.preventDefault();
    attempt(async () => show({ data: await call("open", { path: parts["open-form"].path.value.trim() }) }));
  };
  parts["push-form"].onsubmit = (event) => {
    event.preventDefault();
    const { repo, pr } = parts["push-form"];
    attempt(async () => {
      await delivered();
      const { url, title, conflicts, notes } = await call("push", { repo: repo.value.trim(), pr: pr.checked });
      const left = conflicts ? ` Left out: ${plural(conflicts, "conflict")}.` : "";
      toast(
        [(url ? `${title}: ${url}` : "The Hub has all of this already.") + left, ...notes].join(" "),
        conflicts > 0,
      );
    });
  };
  parts.upload.onchange = () => {
    const files = [...parts.upload.files ?? []];
    parts.upload.value = "";
    openFiles(files);
  };
  parts.invite.onclick = () => parts.upload.click();
  acceptDrops(parts["drop-zone"], openFiles);
  parts["edit-table"].onclick = () => {
    dialog.close();
    setupDialog.open();
  };
  parts["split-cases"].onclick = () => {
    dialog.close();
    openSplit();
  };
  parts["add-cases"].onclick = () => parts["added-file"].click();
  parts["added-file"].onchange = () => {
    const [file] = parts["added-file"].files ?? [];
    parts["added-file"].value = "";
    if (file) attempt(async () => openAdd(file.name, await call("receive", { path: (await sent([file]))[0] })));
  };
  parts.purge.onclick = () => attempt(openPurge);
  onChange(() => {
    const { isOpening, fetched } = store;
    showText(parts.opening, isOpening ? (fetched ? `Downloading ${megabytes(fetched)}` : "Working…") : "");
    parts["open-progress"].hidden = !isOpening || !fetched;
    if (fetched) Object.assign(parts["open-progress"], { max: fetched[1] || 1, value: fetched[0] });
  });
  const redraw = whenChanged();
  onChange(() =>
    redraw([store.dataset, store.you.isBlind, store.you.role], () => store.dataset && draw(store.dataset))
  );
  followConflicts();
}

/** The conflict of a case that has left its file is among the dataset's problems, and must come and go with it. */
function followConflicts() {
  let known = 0;
  onChange(async () => {
    const { dataset, split, counts: { conflicts } } = store;
    if (!dataset || conflicts === known) return;
    known = conflicts;
    // If the server is away, the status line says so, and the next list brings the problems.
    const fresh = await call("dataset", { split }).catch(() => null);
    if (!fresh || fresh.handle !== dataHandle() || split !== store.split || conflicts !== known) return;
    store.dataset = fresh;
    changed();
  });
}

/** @param {File[]} files @returns {Promise<string[]>} Their paths on the server. */
async function sent(files) {
  const body = new FormData();
  for (const file of files) body.append("files", file);
  const response = await fetch(url("gradio_api/upload"), { method: "POST", body, headers: visitor });
  if (!response.ok) throw new Error(`The upload failed: ${await response.text()}`);
  return await response.json();
}

/** @param {File[]} files */
async function upload(files) {
  await show({ data: await call("upload", { paths: await sent(files) }) });
  const opened = store.dataset?.files ?? [];
  const left = files.filter(({ name }) => !/^manifest\.json$|kevui\.yaml$/.test(name)).length - opened.length;
  if (left > 0) toast(`Opened ${opened.join(", ")}. Left out: ${plural(left, "file")} in which kevui found no cases.`);
}

/** @param {string} file */
async function downloadCorrected(file) {
  await delivered();
  const { path, told, isWhole } = await call("download", { file });
  download(path);
  if (told) toast(`Downloaded ${path.split(/[\\/]/).at(-1)}. ${told}`, !isWhole);
}
