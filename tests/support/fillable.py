"""An unlabelled table, its true labels, and a recorded model that is wrong only where it is unsure."""

import json

import kevui

KEYS = ("billing", "depot", "returns", "rare")
SETTINGS = {
    "version": 1,
    "text": ["text"],
    "questions": {"team": {"type": "choice", "instructions": "Which team?", "criteria": list(KEYS)}},
}


def truth(case):
    n = int(case[1:])
    return "rare" if n % 100 == 99 else KEYS[n % 3]


class Fillable:
    def __init__(self, folder, count=200, sure=0.8, test=0):
        """The model is right on the first `sure` of the cases, but never says `rare`."""
        self.folder, self.file = folder / "data", folder / "data" / "train.csv"
        self.folder.mkdir(parents=True)
        (self.folder / "kevui.yaml").write_text(json.dumps(SETTINGS))
        for split, numbers in (("train", range(count)), ("test", range(count, count + test))):
            if numbers:
                (self.folder / f"{split}.csv").write_text("id,text\n" + "".join(f"c{n},Ticket {n}\n" for n in numbers))
        self.answers, lines = {}, []
        for n in range(count + test):
            is_right = (n < sure * count or n >= count) and truth(f"c{n}") != "rare"
            key = self.answers[f"c{n}"] = KEYS[(n + (not is_right)) % 3]
            p = 0.99 - n / (count + test) / 100 if is_right else 0.4
            weights = {its: p if its == key else (1 - p) / 3 for its in KEYS}
            lines.append({"case": f"c{n}", "question": "team", "probabilities": weights})
        self.recording = folder / "model.jsonl"
        self.recording.write_text("".join(json.dumps(line) + "\n" for line in lines))
        self.model, self.data = f"recorded:{self.recording}", self.open()

    def open(self, **options):
        return kevui.open(self.folder, **{"author": "ada", **options})

    def fill(self, accuracy=0.8, **options):
        return self.data.fill(accuracy, model=self.model, **options)

    def answer(self, report):
        for its in report["spot_check"]:
            self.data.label(its["case"], "team", truth(its["case"]))

    def checked(self, accuracy=0.8):
        while (report := self.fill(accuracy))["spot_check"]:
            self.answer(report)
        return report

    def filled(self):
        self.checked()
        self.fill(preview=False)
        return self.ids("is:filled")

    def ids(self, where):
        return [case.id for case in self.open(where=where).cases()]
