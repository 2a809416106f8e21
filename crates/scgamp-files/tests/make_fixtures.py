"""Writes tests/fixtures with NumPy, SciPy, h5py, tifffile and Pillow. Run it from this folder."""

import os

import h5py
import numpy as np
import tifffile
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
others["Problem"] = {"title": "none", "A": others["S"], "aux": {"Z": Z}}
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
        ("Problem/aux/Z", pairs(Z), "double", None),
    ]:
        dataset = file.create_dataset(name, data=values.T, compression=compression)
        dataset.attrs["MATLAB_class"] = np.bytes_(kind)
    for name in ["S", "SZ"]:
        matrix, group = others[name], file.create_group(name)
        group.attrs["MATLAB_sparse"] = np.uint64(2)
        group["data"] = pairs(matrix.data) if name == "SZ" else matrix.data
        group["ir"] = matrix.indices.astype("u8")
        group["jc"] = matrix.indptr.astype("u8")
    file["Problem/A"] = file["S"]
    for group in [file.create_group("options"), file["Problem"], file["Problem/aux"]]:
        group.attrs["MATLAB_class"] = np.bytes_("struct")
with open("v73.mat", "r+b") as raw:
    raw.write(b"MATLAB 7.3 MAT-file".ljust(116) + bytes(8) + b"\x00\x02IM")

with h5py.File("plain.h5", "w") as file:
    file.create_dataset("run/A", data=A, compression="gzip", shuffle=True)
    file.update({"half": A.astype("f2"), "big": A.astype(">i4"), "mask": A > 0, "Z": Z, "note": "text"})
    file["run/again"] = file["run"]
    file["octave/value"] = A.T
    file["octave"].attrs["OCTAVE_NEW_FORMAT"] = np.uint8(1)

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
grey.save("animated.png", save_all=True, append_images=[grey.rotate(180)])

levels = np.asarray(grey)
exif = Image.Exif()
exif[274] = 6
grey.rotate(90, expand=True).save("turned.png", exif=exif)
blocks = Image.fromarray(np.kron(levels, np.ones((8, 8), "u1")))
blocks.convert("RGB").rotate(90, expand=True).save("turned.jpg", exif=exif, quality=100)
blocks.save("progressive.jpg", progressive=True, quality=100)
turns = [levels[:, ::-1], levels[::-1, ::-1], levels[::-1], levels.T]
turns += [np.rot90(levels), levels[::-1, ::-1].T, np.rot90(levels, -1)]
for code, stored in enumerate(turns, 2):
    Image.fromarray(stored).save(f"turned{code}.tiff", tiffinfo={274: code})
Image.fromarray(np.packbits(np.unpackbits(levels, 1), 1, "little")).save("filled.tiff", tiffinfo={266: 2})
tifffile.imwrite("inverted.tiff", 255 - levels, photometric="miniswhite")
planes = np.stack([levels] * 3)
tifffile.imwrite("tiled.tiff", planes, photometric="rgb", planarconfig=2, tile=(16, 16), compression="zlib")

bits = np.unpackbits((A * 819).astype(">u2")[..., None].view("u1"), 2)[..., 4:]
tifffile.imwrite("twelve.tiff", np.packbits(bits.reshape(2, -1), 1), metadata=None)
with tifffile.TiffFile("twelve.tiff", mode="r+") as tiff:
    tiff.pages.first.tags["ImageWidth"].overwrite(3)
    tiff.pages.first.tags["BitsPerSample"].overwrite(12)

for name, kind in [("thumbnail.tiff", 1), ("uneven.tiff", 0)]:
    with tifffile.TiffWriter(name) as writer:
        writer.write(levels[:1, :2], subfiletype=kind)
        writer.write(levels)
frames = np.stack([A, 2 * A]).astype("f4")
tifffile.imwrite("stack.tiff", frames, photometric="minisblack")
tifffile.imwrite("imagej.tiff", frames[:, None, :, :, None], imagej=True, truncate=True, byteorder=">")
tifffile.imwrite("unlisted.tiff", frames, photometric="minisblack", truncate=True)
tifffile.imwrite("square.tiff", frames[:, :1, :2], photometric="minisblack", metadata=None)
tifffile.imwrite("false.tiff", levels, tile=(16, 16), compression="zlib")
with tifffile.TiffFile("false.tiff", mode="r+") as tiff:
    tiff.pages.first.tags["ImageWidth"].overwrite(4_000_000_000)
