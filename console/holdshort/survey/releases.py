"""A sweep in which Hermes's own checkout can follow releases, and is asked about like any other clone."""

from msgspec.structs import replace

from holdshort.survey.sweep import CloneSweep
from holdshort_probes.clones import Clone, NoClone, Upstream
from holdshort_probes.hermes import Checkout
from holdshort_probes.releases import RELEASES, newest_release, releases_of
from holdshort_probes.remotes import Answer


class SweepWithReleases(CloneSweep):
    checkout: Checkout | None = None

    def _settle(self, clone: Clone | NoClone) -> None:
        if isinstance(clone, Clone) and self._follows_releases(clone):
            clone = replace(clone, upstream=releases_of(clone))
        super()._settle(clone)

    def _listing(self, clone: Clone, upstream: Upstream) -> Answer:
        if upstream.ref == RELEASES:
            return newest_release(clone, upstream, self.connections, self._deadline)
        return super()._listing(clone, upstream)

    def _follows_releases(self, clone: Clone) -> bool:
        """An update to a release detaches HEAD. Before its first, a stable install is still on its branch."""
        checkout = self.checkout
        return bool(checkout and checkout.path == clone.path and (clone.branch is None or checkout.stable))
