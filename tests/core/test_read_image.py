import re

import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def _picture(workspace):
    Image.new("RGB", (3136, 100), "red").save(workspace / "wide.png")


async def test_an_image_reaches_the_model_scaled_down(agent, tool, model):
    record = await tool(agent, "read_image", file_path="wide.png")
    assert "1568x50" in record.result.text and b"data:image/png;base64," in model.requests[-1].raw


async def test_read_points_at_it(agent, tool):
    assert "read_image" in (await tool(agent, "read", file_path="wide.png")).result.text


async def test_a_model_that_takes_no_images_is_told_so(agent, tool):
    agent.select("deepseek-v4-pro")
    assert "deepseek-v4-pro takes no images" in (await tool(agent, "read_image", file_path="wide.png")).result.text


async def test_what_cannot_be_shown_says_why(agent, tool, workspace, home):
    (workspace / "text.png").write_text("no")
    codes = {"text.png": "FS_NOT_IMAGE", "none.png": "FS_NOT_FOUND", ".": "FS_IO", f"{home}/a.png": "FS_SANDBOX_DENIED"}
    for path, code in codes.items():
        assert (await tool(agent, "read_image", file_path=path)).error.code == code


async def test_an_export_holds_the_images_and_its_import_sends_them_again(launch, workspace, tool, model, tmp_path):
    harness = await launch()
    agent = await harness.new_session(workspace)
    await tool(agent, "read_image", file_path="wide.png")
    [sent] = re.findall(rb"base64,[^\"]+", model.requests[-1].raw)
    await harness.close_session(agent)
    with (tmp_path / "out.zip").open("wb") as file:
        harness.store.export(agent.session.id, file, zipped=True)
    harness.store.delete(agent.session.id)

    model.will("Still red.")
    await (await harness.resume(harness.store.adopt(tmp_path / "out.zip").id)).run("And now?")
    assert sent in model.requests[-1].raw
