"""Writes tests/fixtures with NumPy, SciPy, h5py and Pillow. Run it from this folder."""

import os

import h5py
import numpy as np
from PIL import Image
from scipy import io, sparse

os.chdir("fixtures")
A = np.array([[1.0, 0.0, 2.0], [0.0, 3.0, 4.0]])
Z = A * (1 - 0.5j)

np.save("f32_fortran.npy", np.asfortranarray(A, "f4"))
np.savez_compressed(
    "dtypes.npz",
    **{code: A.astype(code) for code in "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split()},
    **{f"big_{code}": A.astype(f">{code}") for code in ["i2", "f8"]},
    c8=Z.astype("c8"),
    big_c16=np.asfortranarray(Z, ">c16"),
    mask=A > 0,
    cube=np.asfortranarray(np.arange(24).reshape(2, 3, 4)),
    nan=np.asfortranarray(np.where(A == 2, np.nan, A)),
    words=np.array(["a"]),
)
for form in ["csr", "csc", "coo", "dia"]:
    sparse.save_npz(f"{form}.npz", sparse.csr_array(A).asformat(form))
sparse.save_npz("bsr.npz", sparse.bsr_array(A, blocksize=(2, 1)))

variables = {"A": A, "single": A.astype("f4"), "bytes": A.astype("u1"), "Z": Z}
others = {"S": sparse.csc_array(A), "SZ": sparse.csc_array(Z), "options": {"k": 1}}
io.savemat("v6.mat", variables | others)
io.savemat("v7.mat", variables | others, do_compression=True)

with h5py.File("v73.mat", "w", userblock_size=512) as file:

    def pairs(values: np.ndarray) -> np.ndarray:
        return np.rec.fromarrays([values.real, values.imag], names="real,imag")

    for name, values, kind, compression in [
        ("A", A, "double", "gzip"),
        ("single", A.astype("f4"), "single", None),
        ("bytes", A.astype("u1"), "uint8", None),
        ("Z", pairs(Z), "double", None),
    ]:
        dataset = file.create_dataset(name, data=values.T, compression=compression)
        dataset.attrs["MATLAB_class"] = np.bytes_(kind)
    for name in ["S", "SZ"]:
        matrix, group = others[name], file.create_group(name)
        group.attrs["MATLAB_sparse"] = np.uint64(2)
        group["data"] = pairs(matrix.data) if name == "SZ" else matrix.data
        group["ir"] = matrix.indices.astype("u8")
        group["jc"] = matrix.indptr.astype("u8")
    file.create_group("options").attrs["MATLAB_class"] = np.bytes_("struct")
with open("v73.mat", "r+b") as raw:
    raw.write(b"MATLAB 7.3 MAT-file".ljust(116) + bytes(8) + b"\x00\x02IM")

grey = Image.fromarray((A * 51).astype("u1"))
for extension in ["png", "tiff"]:
    for mode in ["L", "RGB", "RGBA"]:
        grey.convert(mode).save(f"{mode.lower()}.{extension}", compression="tiff_lzw")
    Image.fromarray((A * 13107).astype("u2")).save(f"sixteen.{extension}")
    Image.fromarray(A > 0).save(f"bits.{extension}")
grey.convert("P").save("palette.png", optimize=True)
Image.fromarray(A.astype("f4")).save("float.tiff")
Image.fromarray((255 * np.eye(3)[None]).astype("u1")).save("primaries.png")
Image.new("LA", (2, 2)).save("transparent.png")
