"""How labels meet, and what comes through with them."""

import dask
import dask.array as da
import mapfuse
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from mapfuse import apply, evaluate

BIG = 2**60 + 1
p = pd.DataFrame({"u": [1.0, 2.0], "v": [30.0, 50.0]}, index=[7, 8])
a = xr.DataArray([[1.0, 2.0], [3.0, 5.0]], dims=("x", "y"), coords={"x": [10, 20]})
LABELLED = {
    "p": p,
    "swapped": p[["v", "u"]],
    "reversed": p[::-1],
    "first": p[:1],
    "row": p.loc[7],
    "u": p.u,
    "v": p.v,
    "a": a,
    "transposed": a.T,
    "shifted": a.assign_coords(x=[20, 30]),
    "bare": a.drop_vars("x"),
    "thin": a[:, :1],
    "along_x": a[:, 0],
    "along_y": a[0],
    "m": np.array([[1.0, 2.0], [4.0, 8.0]]),
}


def assert_same(found, wanted):
    assert type(found) is type(wanted)
    checks = {pd.DataFrame: pd.testing.assert_frame_equal, pd.Series: pd.testing.assert_series_equal}
    checks |= {xr.DataArray: xr.testing.assert_identical, pd.Index: pd.testing.assert_index_equal}
    checks.get(type(wanted), np.testing.assert_array_equal)(found, wanted)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("p - swapped", "`p` and `swapped` have unequal indexes"),
        ("p + m - reversed", "`p` and `reversed`"),
        ("p - first", "`p` and `first`"),
        ("first * m", "length 1 meets one of length 2"),
        ("p - u", "`p` and `u`"),
        ("sum(p, axis=0) + u", "`p` and `u`"),
        ("p - mean(p, axis=1)", "two axes that come from `p`"),
        ("a - shifted", "unequal coordinates along 'x'"),
        ("a - thin", "length 1 meets one of length 2"),
        ("along_x * m", "2 axes without names"),
        ("diff(a, dim='x') + a", "unequal coordinates"),
        ("u[1:]", "would lose them"),
        ("diff(u)", "would lose them"),
        ("a[0]", "would lose them"),
        ("sum(a, dim='z')", "it has x, y"),
        ("sum(m, dim='x')", "only xarray's axes have names"),
        ("sum(along_x, axis=1, where=a > 0)", "out of range"),
        ("a + u", "one library"),
    ],
)
def test_labels_that_would_change_the_answer_are_refused(text, words):
    with pytest.raises(mapfuse.Error, match=words):
        evaluate(text, LABELLED)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("p * p - row", p * p - p.loc[7]),
        ("p - sum(swapped)", p - 83),
        ("p / sum(reversed, axis=0)", p / p.sum()),
        ("p - mean(p, axis=1, keepdims=True)", p.sub(p.mean(axis=1), axis=0)),
        ("mean(p, axis=1, keepdims=True)", p.mean(axis=1)),
        ("p.T * [1, 2]", p.T * [1, 2]),
        ("u + v", p.u + p.v),
        ("v / sum(u)", p.v / 3),
        ("sum(p, axis=1) - v", p.sum(axis=1) - p.v),
        ("w = u * 2; w", (p.u * 2).rename("w")),
        ("m[0][i64(u) - 1]", p.u),
        ("sum(u * m, axis=1)", np.array([5.0, 20.0])),
        ("sum(u) * sum(m, axis=0)", np.array([15.0, 30.0])),
        ("a - transposed", a - a.T),
        ("transposed * m - along_x", a.T * LABELLED["m"] - a[:, 0]),
        ("along_y * along_x", a[0] * a[:, 0]),
        ("bare * a - along_y", a * a - a[0]),
        ("a - max(shifted)", a - 5),
        ("a - mean(a, axis=1)", a - a.mean("y")),
        ("a - mean(a, dim='x', keepdims=True)", a - a.mean("x")),
        ("mean(a, dim='x', keepdims=True)", a.mean("x", keepdims=True)),
        ("sum(transposed, dim=('x', 'y'))", a.sum()),
        ("sum(along_y, axis=-1, where=a > 1)", a[0].where(a > 1).sum("y")),
        ("argmax(transposed, dim='x')", a.argmax("x")),
        ("diff(a, dim='x') * along_y", a.diff("x") * a[0]),
        ("transpose(a, ('y', 'x'))", a.T),
        ("a * [1, 10]", a * np.array([1, 10])),
        ("isin(a, along_x)", a.isin(a[:, 0])),
    ],
)
def test_labels_come_through(text, wanted):
    assert_same(evaluate(text, LABELLED), wanted)
    if isinstance(wanted, xr.DataArray):
        lazy = {name: value.chunk(1) if isinstance(value, xr.DataArray) else value for name, value in LABELLED.items()}
        with dask.config.set(scheduler=pytest.fail):
            found = evaluate(text, lazy)
        assert isinstance(found.data, da.Array)
        assert_same(found.compute(scheduler="sync"), wanted)


def test_coordinates_and_attributes_are_kept_as_xarray_keeps_them():
    heat = xr.DataArray(
        np.ones((2, 2)), {"x": ("x", [5, 6], {"units": "m"}), "z": 2}, ("t", "x"), "heat", {"units": "K"}
    )
    heat = heat.assign_coords(lat=("x", [50, 51]), day=("t", [1, 2]))
    mask = (heat > 0).assign_attrs(units="1", flag=np.nan).assign_coords(z=10)
    assert_same(apply("heat * mask", heat=heat, mask=mask), heat * mask)
    assert_same(apply("where(mask, heat, 0)", heat=heat, mask=mask), xr.where(mask, heat, 0))
    assert_same(apply("mean(heat, axis=0) * k", heat=heat, k=da.ones(2)).compute(), heat.mean("t"))
    with xr.set_options(keep_attrs=False):
        assert apply("heat * 2", heat=heat).attrs == {}
    assert apply("v + 1", v=heat.variable).identical(heat.variable + 1)
    numbered = xr.DataArray(np.arange(4).reshape(2, 2), dims=(0, "0"))
    assert_same(apply("n - n.T", n=numbered), numbered - numbered.T)


MIXED = pd.DataFrame(
    {"id": [BIG, 2], "x": [0.5, np.nan], "n": pd.array([None, 4], "Int8"), "k": [3, 4], "h": np.float32([1, 2])},
    ["p", "q"],
).astype({"h": "float[pyarrow]"})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("f*2 + 1", MIXED * 2 + 1),
        ("f > g", MIXED.astype({"k": "f8"}) < MIXED),
        ("coalesce(f, 0)", MIXED.fillna(0)),
        ("plain + [0, 0, 1]", MIXED[["id", "x", "k"]] + np.array([0, 0, 1])),
        ("plain - w", MIXED[["id", "x", "k"]] - np.arange(6).reshape(2, 3)),
        ("plain - size(plain)", MIXED[["id", "x", "k"]] - 6),
        ("plain - mean(plain, axis=0)", MIXED[["id", "x", "k"]] - MIXED[["id", "x", "k"]].mean()),
        ("plain - max(plain, axis=1, keepdims=True)", MIXED[["id", "x", "k"]].sub([float(BIG), 4.0], axis=0)),
        ("isin(plain, w[0])", MIXED[["id", "x", "k"]].isin([0, 1, 2])),
    ],
)
def test_each_column_of_a_frame_keeps_its_dtype(text, wanted):
    values = {
        "f": MIXED,
        "g": MIXED.astype({"k": "f8"}),
        "plain": MIXED[["id", "x", "k"]],
        "w": np.arange(6).reshape(2, 3),
    }
    pd.testing.assert_frame_equal(apply(text, values), wanted, check_exact=True)


def test_mixed_frames_are_checked_like_any_other():
    plain = MIXED[["id", "x", "k"]]
    for other in (plain[["k", "x", "id"]], plain[::-1], plain.id, np.ones(2), np.ones((2, 2, 3))):
        with pytest.raises(mapfuse.Error):
            apply("f + other", f=plain, other=other)
    doubled, total = apply("f * 2, sum(f, axis=1)", f=plain)
    assert_same(doubled, plain * 2)
    assert_same(total, plain.sum(axis=1))


def test_a_subclass_and_attributes_come_through():
    class Table(pd.DataFrame):
        @property
        def _constructor(self):
            return Table

    table = Table({"x": [1.0]})
    table.attrs["source"] = "survey"
    found = apply("t * 2", t=table)
    assert (type(found), found.attrs, found.x[0]) == (Table, {"source": "survey"}, 2)


def test_an_index_can_be_named_and_gives_an_index():
    frame = pd.DataFrame({"v": [1, 1]}, pd.MultiIndex.from_arrays([[10, 20], [1, 2]], names=["lat", "lon"]))
    assert_same(apply("v*lat + lon", frame), pd.Series([11, 22], frame.index))
    assert apply("v * index", frame.reset_index()).tolist() == [0, 1]
    assert evaluate("v * index", frame.reset_index(), {"index": 5}).tolist() == [5, 5]
    assert_same(apply("i * 2", i=pd.Index([1, 2], name="n")), pd.Index([2, 4], name="n"))
    assert apply("n + 1", n=pd.array([1, None])).equals(pd.array([2, None]))
