import asyncio
import os
from pathlib import Path

import pytest
from pygls.exceptions import JsonRpcException

EXAMPLES = Path(__file__).parents[1] / "examples"
TRAIN = (EXAMPLES / "train.py").read_text()
KERNEL = (EXAMPLES / "scale.cu").read_text()
LOOP = """import torch
net = torch.nn.Linear(4, 4)
total = 0
for batch in batches:
    loss = net(batch).sum()
    loss.backward()
    total += loss
"""
METER = "class Meter:\n    def add(self, value):\n        self.sum += value\n"
METERED = LOOP.replace("total = 0", "from meters import Meter; meter = Meter()").replace(
    "total += loss", "meter.add(loss)"
)
PULL = {
    "textDocument": {"diagnostic": {}},
    "workspace": {"diagnostics": {"refreshSupport": True}},
}


def places(diagnostics):
    return [(d["code"], *d["range"]["start"].values()) for d in diagnostics]


@pytest.mark.parametrize("name, text", [("tr ain é.py", TRAIN), ("scale.cu", KERNEL)])
async def test_unsaved_text_gives_what_check_gives(editor, name, text):
    await editor.start()
    shown = await editor.diagnostics(editor.open(name, text))
    found = editor.check(name, text)
    assert found
    assert places(shown) == [(f["code"], *(n - 1 for n in f["location"].values())) for f in found]
    for diagnostic, finding in zip(shown, found, strict=True):
        assert diagnostic["message"] == finding["message"]
        steps = [step["message"] for step in diagnostic["relatedInformation"]]
        assert steps == [step["message"] for step in finding["trace"]]
        page = editor.path_of(diagnostic["codeDescription"]["href"])
        assert page.read_text().startswith(f"# {finding['code']}")


@pytest.mark.parametrize("encoding, width", [("utf-16", 2), ("utf-8", 4)])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
async def test_a_character_outside_the_bmp(editor, encoding, width, line_end):
    offered = await editor.start({"general": {"positionEncodings": [encoding]}})
    assert offered["positionEncoding"] == encoding
    text = "# coding: latin-1\n" + LOOP.replace("total +=", "'🔥'; total +=")
    uri = editor.open("a.py", text.replace("\n", line_end))
    assert places(await editor.diagnostics(uri)) == [("retained-graph", 7, 8 + width)]
    moved = await editor.edit(uri, "🔥", (7, 5 + width))
    assert places(moved) == [("retained-graph", 7, 8 + 2 * width)]
    assert await editor.apply(uri, (await editor.actions(uri, 7))[0]) == []


async def test_an_edit_to_a_helper_reaches_its_users(editor):
    (editor.folder / "meters.py").write_text(METER)
    await editor.start()
    train = editor.open("train.py", METERED)
    assert places(await editor.diagnostics(train)) == [("retained-graph", 6, 4)]
    helper = editor.open("meters.py", METER)
    await editor.edit(helper, ".item(", (2, 99))
    assert await editor.hover(train, 6, 5)  # it waits for the check
    assert editor.shown[train], "a half-typed helper changes nothing"
    editor.change(helper, ")", (2, 99))
    assert await editor.diagnostics(train) == []
    editor.notify("textDocument/didClose", textDocument={"uri": helper})
    assert await editor.diagnostics(train), "the file on disk counts again"

    (editor.folder / "meters.py").write_text(METER.replace("+= value", "+= float(value)"))
    editor.notify("workspace/didChangeWatchedFiles", changes=[{"uri": helper, "type": 2}])
    assert await editor.diagnostics(train) == []


async def test_a_finding_in_a_closed_file_shows_while_its_trace_is_open(editor):
    (editor.folder / "meters.py").write_text(METER)
    (editor.folder / "train.py").write_text(METERED)
    await editor.start()
    helper = editor.open("meters.py", METER)
    assert places(await editor.diagnostics(editor.uri("train.py"))) == [("retained-graph", 6, 4)]
    editor.notify("textDocument/didClose", textDocument={"uri": helper})
    assert await editor.diagnostics(editor.uri("train.py")) == []


async def test_an_unsaved_header(editor):
    header = "inline void done(float *p) { }\n"
    (editor.folder / "done.h").write_text(header)
    await editor.start()
    text = '#include "done.h"\nvoid f() { float *p; cudaMalloc(&p, 8); done(p); }\n'
    source = editor.open("f.cu", text, "cuda")
    assert await editor.diagnostics(source)
    editor.open("done.h", header.replace("{ }", "{ cudaFree(p); }"), "cpp")
    assert await editor.diagnostics(source) == []


async def test_an_included_file_of_any_name_is_saved(editor):
    included = editor.folder / "done.def"
    included.write_text("#define DONE(p)\n")
    await editor.start()
    text = '#include "done.def"\nvoid f() { float *p; cudaMalloc(&p, 8); DONE(p); }\n'
    source = editor.open("f.cu", text, "cuda")
    assert await editor.diagnostics(source)
    included.write_text("#define DONE(p) cudaFree(p)\n")
    change = {"uri": editor.uri("done.def"), "type": 2}
    editor.notify("workspace/didChangeWatchedFiles", changes=[change])
    assert await editor.diagnostics(source) == []


async def test_pull(editor):
    (editor.folder / "meters.py").write_text(METER)
    assert (await editor.start(PULL))["diagnosticProvider"]["interFileDependencies"]
    document = {"uri": editor.open("train.py", METERED)}
    first = await editor.request("textDocument/diagnostic", textDocument=document)
    assert places(first["items"]) == [("retained-graph", 6, 4)]
    again = {"textDocument": document, "previousResultId": first["resultId"]}
    assert (await editor.request("textDocument/diagnostic", **again))["kind"] == "unchanged"
    editor.open("meters.py", METER.replace("+= value", "+= value.item()"))
    await editor.next("diagnostic/refresh")
    assert not (await editor.request("textDocument/diagnostic", **again))["items"]
    assert not editor.shown


async def test_a_notebook(editor):
    await editor.start()
    setup, loop = LOOP.split("for ")
    cells = [{"kind": 2, "document": f"cell:{number}"} for number in range(3)]
    texts = [
        {"uri": cell["document"], "languageId": "python", "version": 0, "text": text}
        for cell, text in zip(cells, ["%pip list\n" + setup, "for " + loop, "pass"], strict=True)
    ]
    notebook = {"uri": editor.uri("a.ipynb"), "version": 0}
    opened = notebook | {"notebookType": "jupyter-notebook", "cells": cells[:2]}
    editor.notify("notebookDocument/didOpen", notebookDocument=opened, cellTextDocuments=texts[:2])
    assert places(await editor.diagnostics("cell:1")) == [("retained-graph", 3, 4)]

    def change(**cells):
        editor.notify(
            "notebookDocument/didChange", notebookDocument=notebook, change={"cells": cells}
        )

    array = {"start": 0, "deleteCount": 0, "cells": cells[2:]}
    change(structure={"array": array, "didOpen": texts[2:]})
    assert places(await editor.diagnostics("cell:1")) == [("retained-graph", 3, 4)]
    assert "cell 3:2" in await editor.hover("cell:1", 2, 5)
    change(data=[cells[1] | {"kind": 1}])
    assert await editor.diagnostics("cell:1") == []
    change(data=[cells[1]])
    assert places(await editor.diagnostics("cell:1")) == [("retained-graph", 3, 4)]
    (everything,) = await editor.actions("cell:1", 0, ["notebook.source.fixAll"])
    (edit,) = everything["edit"]["changes"]["cell:1"]
    assert (await editor.actions("cell:1", 3))[0]["edit"] == everything["edit"]
    changes = [{"range": edit["range"], "text": edit["newText"]}]
    change(textContent=[{"document": {"uri": "cell:1", "version": 1}, "changes": changes}])
    assert await editor.diagnostics("cell:1", version=1) == []


async def test_the_baseline_of_the_settings_applies(editor):
    (editor.folder / "oomlint.toml").write_text('baseline = "known.json"')
    (editor.folder / "a.py").write_text(LOOP)
    editor.run("check", "--write-baseline", "known.json")
    await editor.start()
    assert await editor.diagnostics(editor.open("a.py", LOOP)) == []
    assert len(await editor.diagnostics(editor.open("b.py", LOOP))) == 1


async def test_ignoring_and_fixing_all(editor):
    await editor.start()
    uri = editor.open("a.py", TRAIN)
    (everything,) = await editor.actions(uri, 0, ["source.fixAll"])
    assert everything["kind"] == "source.fixAll.oomlint"
    assert await editor.apply(uri, everything) == []

    # With no caller in sight, the fix is unsafe.
    unsafe = (
        "import torch\ndef score(net: torch.nn.Module, x):\n    net.eval()\n    return net(x)\n"
    )
    assert [f["fix"]["applicability"] for f in editor.check("a.py", unsafe)] == ["unsafe"]
    await editor.edit(uri, unsafe)
    assert not await editor.actions(uri, 3, ["source.fixAll.oomlint"])
    fix, ignore = await editor.actions(uri, 3, ["quickfix"])
    assert "unsafe" in fix["title"] and not fix["isPreferred"]
    assert await editor.apply(uri, ignore) == []

    kernel = editor.open("k.cu", KERNEL, "cuda")
    fix, ignore = await editor.actions(kernel, 9)
    assert "cudaFree" in fix["title"]
    assert await editor.apply(kernel, ignore) == []


async def test_hover(editor):
    await editor.start()
    uri = editor.open("a.py", LOOP + "value = loss.item()\ntable = torch.zeros(1000, 2000)\n")
    assert "carries an autograd graph from `net(batch)` (a.py:5)" in await editor.hover(uri, 4, 5)
    assert "**retained-graph**" in await editor.hover(uri, 6, 10)
    assert "carries no autograd graph" in await editor.hover(uri, 7, 0)
    assert "8 MB" in await editor.hover(uri, 8, 2)
    assert "network" in await editor.hover(uri, 4, 12)
    assert await editor.hover(uri, 3, 15) is None


@pytest.mark.parametrize(
    "name, text, row, typed",
    [
        ("a.py", TRAIN, 15, '        if len(inputs) > 1: print({"a": [1]})'),
        ("a.cu", KERNEL, 10, '  if (count > 1) { printf("%d", count); }'),
    ],
)
async def test_typing_changes_no_finding(editor, name, text, row, typed):
    await editor.start()
    uri = editor.open(name, text)
    await editor.diagnostics(uri)
    expected = places(await editor.edit(uri, "\n", (row, 0)))
    assert expected
    for column, character in enumerate(typed):
        assert places(await editor.edit(uri, character, (row, column))) == expected, typed[:column]


async def test_a_file_that_is_opened_broken_says_so(editor):
    await editor.start()
    shown = await editor.diagnostics(editor.open("a.py", LOOP + "def f():\n    x = = 1\n"))
    assert [d["code"] for d in shown] == ["retained-graph", "not-analysed"]


async def test_each_folder_has_its_config_and_a_broken_one_is_reported(editor):
    for name in "ab":
        (editor.folder / name).mkdir()
        (editor.folder / name / "oomlint.toml").touch()
    await editor.start({"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}}})
    await editor.next("registerCapability")
    first, second = editor.open("a/x.py", LOOP), editor.open("b/x.py", LOOP)
    for uri in first, second:
        await editor.hover(uri, 0, 0)

    def configure(text):
        (editor.folder / "a/oomlint.toml").write_text(text)
        change = {"uri": editor.uri("a/oomlint.toml"), "type": 2}
        editor.notify("workspace/didChangeWatchedFiles", changes=[change])

    configure('ignore = ["retained-graph"]')
    await editor.next("publishDiagnostics", uri=first, diagnostics=[])
    assert editor.shown[second]
    configure("ignroe = []")
    assert "oomlint.toml:1:1: unknown setting" in (await editor.next("showMessage"))["message"]
    assert await editor.diagnostics(first)


async def test_clang_holds_up_nothing(editor):
    real = os.environ.get("OOMLINT_CLANG") or Path(os.environ["OOMLINT"]).with_name("oomlint-clang")
    clang = editor.folder / "clang"
    clang.write_text(
        '#!/bin/sh\ntext=$(cat)\ncase "$text" in *hang*) exec sleep 600;; *crash*) kill -SEGV $$;;'
        f' esac\nprintf %s "$text" | {real} "$@"\n'
    )
    clang.chmod(0o755)
    await editor.start(OOMLINT_CLANG=str(clang))
    kernel = editor.open("k.cu", "// hang", "cuda")
    request = {"textDocument": {"uri": kernel}, "position": {"line": 0, "character": 4}}
    waiting = asyncio.create_task(editor.request("textDocument/hover", "slow", **request))
    assert await editor.diagnostics(editor.open("a.py", LOOP))
    editor.notify("$/cancelRequest", id="slow")
    with pytest.raises(JsonRpcException) as refusal:
        await waiting
    assert refusal.value.code == -32800

    assert "crashed" in (await editor.edit(kernel, "// crash"))[0]["message"]
    editor.change(kernel, "// hang")
    assert [d["code"] for d in await editor.edit(kernel, KERNEL)] == ["unreleased-buffer"]
    editor.change(kernel, "// hang")  # nor does it hold up the exit
