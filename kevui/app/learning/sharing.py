"""The learners of one process share an encoder, since its weights are most of their memory."""

from weakref import WeakValueDictionary

from kevui.models.probe.encoder import Encoder
from kevui.workspace.learning.learner import Learner

_encoders: WeakValueDictionary[str, Encoder] = WeakValueDictionary()


class SharingLearner(Learner):
    @property
    def encoder(self) -> Encoder:
        own = super().encoder
        self._encoder = _encoders.setdefault(own.name, own)
        return self._encoder
