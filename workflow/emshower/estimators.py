"""The spanning tree and DBSCAN as scikit-learn estimators.

`metric` says what the columns of X are:

- "euclidean": any coordinates;
- "cells": x, y, z and the cell's size;
- "density": x, y, z, the cell's size and energy, with `density_power` in `metric_params`;
- "direction": x, y, z, tx and ty of base tracks (micrometres and slopes), with `angle_scale` and `depth_scale`;
- a function of two rows that numba can compile, with `least_rate` if it can promise one.

Parameters that are left out take the config's defaults.
"""

import contextlib
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from msgspec.structs import asdict
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from emshower.data.arrays import F64, I32
from emshower.data.errors import InputError
from emshower.physics.calorimeter.density import density_units
from emshower.physics.clustering.custom import Distance, custom_metric
from emshower.physics.clustering.dbscan import dbscan, single_linkage
from emshower.physics.clustering.groups import renumber
from emshower.physics.clustering.metrics import Direction, Metric, Scaled, euclidean
from emshower.physics.clustering.spanning import cut, spanning_tree
from emshower.settings.calorimeter import TreeSettings
from emshower.settings.reconstruction import ClusterSettings

_COLUMNS = {"cells": "x, y, z, size", "density": "x, y, z, size, energy", "direction": "x, y, z, tx, ty"}
_PARAMETERS = {"euclidean": [], "cells": [], "density": ["density_power"], "direction": ["angle_scale", "depth_scale"]}


_DEFAULTS = asdict(ClusterSettings()) | asdict(TreeSettings())


def _check(name: str, value: Any, kind: type, least: float) -> None:
    if not (isinstance(value, kind) and value >= least):  # type: ignore[operator]
        raise InputError(f"{name} is {value!r}; give a {'whole ' * (kind is Integral)}number of {least} or more")


class _Clusterer(ClusterMixin, BaseEstimator):
    metric: str | Distance
    metric_params: dict[str, float] | None

    @contextlib.contextmanager
    def _space(self, X: Any) -> Iterator[tuple[F64, Metric]]:
        """The checked points, and the metric between them."""
        points = self._checked(X)
        if callable(self.metric):
            with custom_metric(self.metric, *self._parameters(["least_rate"])) as metric:
                yield points, metric
            return
        if self.metric not in _PARAMETERS:
            raise InputError(f"metric is {self.metric!r}; give a function, or one of {', '.join(_PARAMETERS)}")
        parameters = self._parameters(_PARAMETERS[self.metric])
        if self.metric == "euclidean":
            yield points, euclidean(points.shape[1])
        elif points.shape[1] != len(_COLUMNS[self.metric].split()):
            raise InputError(f"X has {points.shape[1]} columns; the {self.metric} metric needs {_COLUMNS[self.metric]}")
        elif self.metric == "direction":
            yield points, Direction(*parameters)
        elif points[:, 3:].min() <= 0:
            raise InputError(f"the {self.metric} metric takes {_COLUMNS[self.metric]}; all after z must be above 0")
        else:
            yield density_units(points[:, :3], *points[:, 3:].T, *parameters) if parameters else points, Scaled()

    def _checked(self, X: Any) -> F64:
        # scikit-learn's checks take as long as clustering a thousand points, so a plainly good array skips them.
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f" and np.isfinite(X).all():
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            X = validate_data(self, X, dtype=np.float64)
        points = np.ascontiguousarray(X, np.float64)
        return points if points.flags.writeable else points.copy()  # A read-only array would need kernels of its own.

    def _parameters(self, names: list[str]) -> list[float]:
        given = self.metric_params or {}
        if unknown := set(given) - set(names):
            raise InputError(f"metric_params has {', '.join(unknown)}; this metric takes {', '.join(names) or 'none'}")
        return [float(given.get(name, _DEFAULTS[name])) for name in names]


class SpanningTree(_Clusterer):
    """Clusters are what stays connected when branches longer than `bound` are cut from the minimal spanning tree.

    Parameters
    ----------
    bound : float
        The longest branch that is kept, in the metric's unit: that of X, or cells for "cells" and "density".
    min_cluster_size : int
        Clusters of fewer points are labelled -1.
    reach : float, optional
        Keep the branches up to this length, which may be infinite, so that `cut` can try other bounds within it.
    metric, metric_params
        What the columns of X are, and the metric's parameters; see the module's description.

    Attributes
    ----------
    labels_ : ndarray of int
        Each point's cluster, numbered from 0 in order of their first rows.
    tree_ : Tree or None
        Given a `reach`: each branch's rows `a` and `b`, and its `length`, shortest first.
    """

    def __init__(
        self,
        bound: float = 0.5,
        *,
        min_cluster_size: int = 1,
        reach: float | None = None,
        metric: str | Distance = "euclidean",
        metric_params: dict[str, float] | None = None,
    ) -> None:
        self.bound = bound
        self.min_cluster_size = min_cluster_size
        self.reach = reach
        self.metric = metric
        self.metric_params = metric_params

    def fit(self, X: Any, y: Any = None) -> Self:
        _check("bound", self.bound, Real, 0)
        _check("min_cluster_size", self.min_cluster_size, Integral, 1)
        with self._space(X) as (points, metric):
            if self.reach is None:
                tree, labels = None, single_linkage(points, metric, self.bound)
            else:
                _check("reach", self.reach, Real, self.bound)
                tree = spanning_tree(points, metric, self.reach)
                labels = cut(tree, len(points), self.bound)
        self.tree_, self._fitted_reach = tree, self.reach
        self.labels_ = renumber(labels, self.min_cluster_size) if self.min_cluster_size > 1 else labels
        return self

    def cut(self, bound: float) -> I32:
        """The labels at another bound, from the stored tree.

        Parameters
        ----------
        bound : float
            In the metric's unit, and at most the `reach` that the tree was fitted with.

        Returns
        -------
        ndarray of int
            Each point's cluster, as in `labels_`.
        """
        check_is_fitted(self)
        _check("bound", bound, Real, 0)
        if self.tree_ is None or self._fitted_reach is None or bound > self._fitted_reach:
            raise InputError(f"the stored tree does not reach {bound}; fit again with a reach of at least that")
        return renumber(cut(self.tree_, len(self.labels_), bound), self.min_cluster_size)


class DBSCAN(_Clusterer):
    """DBSCAN, with scikit-learn's `eps`, `min_samples`, `labels_` and `core_sample_indices_`.

    Parameters
    ----------
    eps : float
        The radius of a neighbourhood, in the metric's unit: that of X, or cells for "cells" and "density".
    min_samples : int
        A core point has this many within `eps`, itself included.
    border : {"first", "nearest"}
        A point that borders on several clusters goes to the first, as in scikit-learn, or to that of its nearest
        core, which does not depend on the order of the rows.
    metric, metric_params
        What the columns of X are, and the metric's parameters; see the module's description.

    Attributes
    ----------
    labels_, core_sample_indices_ : ndarray of int
        Each point's cluster (-1 for noise), and the rows of the core points.
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        border: str = "first",
        metric: str | Distance = "euclidean",
        metric_params: dict[str, float] | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.border = border
        self.metric = metric
        self.metric_params = metric_params

    def fit(self, X: Any, y: Any = None) -> Self:
        _check("eps", self.eps, Real, 0)
        _check("min_samples", self.min_samples, Integral, 1)
        if self.border not in ("first", "nearest"):
            raise InputError(f"border is {self.border!r}; give first or nearest")
        with self._space(X) as (points, metric):
            labels, core = dbscan(points, metric, self.eps, int(self.min_samples), self.border == "nearest")
        self.labels_, self.core_sample_indices_ = labels, np.flatnonzero(core)
        return self
