import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlptool_trainer.errors import MlptoolError
from mlptool_trainer.importing.c_arrays import tflite_in_c
from support.foreign_models import foreign_files, imported, refused, survives

MODEL = foreign_files()["keras3/sine.int8.tflite"]


def listed(spell="0x{:02x}".format, content=MODEL, line_end="\n"):
    rows = (", ".join(map(spell, content[start : start + 12])) for start in range(0, len(content), 12))
    return f",{line_end}  ".join(rows)


XXD = f"unsigned char model_tflite[] = {{\n  {listed()}\n}};\nunsigned int model_tflite_len = {len(MODEL)};\n"
COMMENTED = listed("0X{:X}U".format, line_end=" // }\n")
SPELLINGS = {
    "xxd.cc": XXD.encode(),
    "powershell.h": XXD.replace("\n", "\r\n").encode("utf-16"),
    "keil.c": ("/* 手势模型 */\n" + XXD).encode("gbk"),
    "notepad.CPP": ("// Modèle {entraîné}, don't edit\n" + XXD).encode("utf-8-sig"),
    "micro.cc": (
        '/* Licence { 1, 2 } */\n#include "model.h"\n#define ALIGN {\nconst char *names[] = {"a{", "//"};\n'
        "const int sizes[] = {1, 16, 1};\nnamespace net {\n// const char old[] = {0, 0, 0, 0, 84, 70, 76, 51};\n"
        f"alignas(16) const uint8_t g_model[{len(MODEL)}] PROGMEM = {{{COMMENTED},}};\n}}"
    ).encode(),
    "decimal.c": f"std::array<uint8_t, {len(MODEL)}> model{{{{{listed(str)}}}}};".encode(),
    "signed.hpp": f"signed char m[] = {{{listed(lambda byte: str(byte - 256 * (byte > 127)))}}};".encode(),
    "octal.ino": f"char m[] = {{{listed('0{:o}'.format)}}};".encode(),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_gives_the_same_model(tmp_path, name):
    assert imported(tmp_path / name, SPELLINGS[name]).is_same_as(imported(tmp_path / "net.tflite", MODEL))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("extern const unsigned char g_model[];", "model.h"),
        (XXD + XXD, " 2 "),
        (XXD[: len(XXD) // 2], "model.h"),
        (XXD.replace("\n}", ", 0x100}"), "'0x100'"),
        (XXD.replace("\n}", ", ...}"), "'...'"),
        (f"char m[] = {{{listed(content=MODEL[:-100])}}};", "model.h"),
        ("/*" * 200_000, "model.h"),
        ('{"' * 200_000, "model.h"),
    ],
    ids=range(8),
)
def test_refusals(tmp_path, text, words):
    assert words in refused(tmp_path / "model.h", text.encode())


@given(
    st.binary(max_size=100), st.sampled_from([hex, str, "0{:o}".format]), st.sampled_from(["\n", "/*,9*/", " //1\r\n"])
)
def test_any_bytes_come_back(rest, spell, line_end):
    content = MODEL[:8] + rest
    assert tflite_in_c(f"char m[] = {{{listed(spell, content, line_end)}}};".encode()) == content


@given(st.text('{}/*"#\n\\,-0x19fu '))
def test_any_text_gives_bytes_or_one_line(text):
    try:
        assert tflite_in_c(b"{0,0,0,0,84,70,76,51,%b}" % text.encode()).startswith(b"\0\0\0\0TFL3")
    except MlptoolError as error:
        assert str(error).isprintable()


def test_fuzz(tmp_path):
    source = random.Random(0)
    for _ in range(100):
        text = bytearray(XXD.encode())
        for _ in range(source.choice([1, 3])):
            place = source.randrange(len(text))
            junk = source.choice([b"", b"{", b"}", b"/*", b"//", b'"', b"#", b"-", b"f", b",", source.randbytes(2)])
            text[place : place + source.choice([0, 1, 6, 70])] = junk
        survives(tmp_path / "model.h", text)


def test_edge_impulses_compiled_form_is_named(tmp_path):
    source = b"const int8_t tensor_data0[2] = { 1, -1, };\nenum used_operators_e { OP_SOFTMAX, OP_LAST };"
    assert "Edge Impulse" in refused(tmp_path / "net_compiled.cpp", source)
