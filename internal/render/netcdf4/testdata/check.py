"""Checks the files of readers_test.go with both of xarray's NetCDF-4 engines."""

import json
import sys
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.testing import assert_array_equal


def check_types(ds):
    for size in (1, 2, 4, 8):
        for kind in "iu":
            name = f"{kind}{size}"
            limits = np.iinfo(name)
            want = [limits.min, int(kind == "u"), limits.max]
            assert_array_equal(ds[name].values, np.array(want, name), strict=True)
    halves = np.arange(1 << 16, dtype="u2").view("f2").astype("f4")
    assert_array_equal(ds.f2.values, np.where(halves == 2, np.nan, halves), strict=True)
    assert_array_equal(ds.f8, [0.1, np.nan, np.inf])
    assert_array_equal(ds.packed, [10.5, np.nan, 11.5])
    assert_array_equal(ds.flag.values, np.array([True, False, True]), strict=True)
    times = [str(name) for name in ds if str(name)[:2] in ("M_", "m_")]
    assert len(times) == 9
    for name in times:
        want = np.array([-3, np.iinfo("i8").min, 14]).view(f"{name[0]}8[{name[2:]}]")
        assert ds[name].dtype.kind == name[0], name
        assert_array_equal(ds[name].values, want, err_msg=name)
    assert ds.bytes.values.tolist() == [b"abc", b"d", b""]
    assert ds.indexes["station"].tolist() == ["Bø", "Oslo"]
    assert ds.utf32.values.tolist() == ["é", "🌊🌊", ""]
    assert ds.empty.values.shape == (0, 3)
    assert_array_equal(ds.square.values, np.arange(9).reshape(3, 3))
    assert ds.crs.values.tolist() == 7


def check_attributes(ds):
    for attrs in (ds.attrs, ds.v.attrs):
        assert list(attrs)[:3] == ["text", "blank", "long"]
        assert (attrs["text"], attrs["blank"], attrs["long"]) == ("°C & more", "", "é" * 100_000)
        assert list(attrs["texts"]) == ["a", "", "ü"]
        assert json.loads(attrs["many_texts"]) == ["t"] * 5000
        assert (attrs["int"], attrs["huge"], attrs["yes"]) == (-5, 2**64 - 1, 1)
        assert_array_equal(attrs["single"], np.float32(0.1), strict=True)
        assert_array_equal(attrs["shorts"], np.array([1, 2], "i2"), strict=True)
        assert len(attrs["no_numbers"]) == len(attrs["no_texts"]) == 0
        assert json.loads(attrs["many_numbers"]) == [0.5] * 9000
        assert json.loads(attrs["nothing"]) is None
        assert str(json.loads(attrs["mixed"])) == "[1, 'a', nan]"
        assert json.loads(attrs["object"]) == {"b": 1, "a": {"c": ["<"]}}
        assert (attrs["a_b_2"], attrs["a_b"], attrs["_"]) == ("slash", "plain", "unnamed")
        assert "CLASS" not in attrs
    for i in range(10):
        assert list(ds.attrs[f"list{i}"]) == [str(i)] * 4000


def check_names(ds):
    names = ["u_v_2", "u_v", "wind speed, mean", "température", "_.", "end_", "é" * 120, "a_b", "y", "on_y"]
    assert {name: v.values.item() for name, v in ds.variables.items()} == {n: i + 1 for i, n in enumerate(names)}
    assert set(ds.coords) >= {"u_v_2", "u_v", "a_b"}
    assert (ds["y"].dims, ds["on_y"].dims) == (("x",), ("y",))
    assert [reason.split(":")[0] for reason in ds.attrs["halofs_omitted"]] == ["longer", "unsized", "y", "deep"]


def check_series(ds):
    assert ds.encoding["unlimited_dims"] == {"time"}
    assert_array_equal(ds.temp, np.arange(18).reshape(3, 2, 3))
    assert_array_equal(ds.time, np.arange("2021-03-01T00", "2021-03-01T03", dtype="M8[h]"))


def check_records(ds):
    assert ds.encoding["unlimited_dims"] == {"t"}
    assert_array_equal(ds.v, np.arange(6).reshape(2, 3))


def check_nothing(ds):
    assert not ds.variables


for check in (check_types, check_attributes, check_names, check_series, check_records, check_nothing):
    for engine in ("netcdf4", "h5netcdf"):
        path = Path(sys.argv[1], check.__name__.removeprefix("check_") + ".nc")
        print(path.name, engine, flush=True)
        with xr.open_dataset(path, engine=engine) as dataset:
            check(dataset)
