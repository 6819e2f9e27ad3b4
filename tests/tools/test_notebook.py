import pytest
from jupyter_client.manager import start_new_kernel

LEARNER = """%%hb
open Models.QTable

model Mine(states, actions) : QTable {
  def top ≔ most("sa->", q)
}
"""


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """Runs a cell in a real kernel, and gives its status, its text and its rich output."""
    folder = tmp_path_factory.mktemp("notebook")
    (folder / "Helpers.hb").write_text("def half(x) := x / 2")
    manager, client = start_new_kernel(cwd=str(folder))

    def execute(code):
        outputs = []
        reply = client.execute_interactive(
            code, output_hook=lambda message: outputs.append(message["content"]), timeout=200
        )
        data = {kind: value for output in outputs for kind, value in output.get("data", {}).items()}
        text = "".join(output.get("text", "") + "".join(output.get("traceback", ())) for output in outputs)
        return reply["content"]["status"], text + data.get("text/plain", ""), data

    try:
        assert execute("%load_ext hbc")[0] == "ok"
        yield execute
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_cell_defines_its_functions_and_a_rerun_replaces_them(cell):
    assert cell("%%hb Sums\nopen Helpers\nfn f(x) ↦ half(x)")[:2] == ("ok", "defined Sums\n")
    assert cell("Sums.f(3)")[1] == "1.5"
    cell("%%hb Sums --backend numba\nfn f(x) ↦ x + 1")
    assert cell("Sums.f(3)")[1] == "4.0"


def test_a_fault_is_shown_at_its_line_without_a_traceback(cell):
    status, text, _ = cell("%%hb\nfn f(x) ↦ y")
    assert status == "error" and "Cell.hb:2:11: error E103" in text and "Traceback" not in text
    assert "W001" in cell("%%hb\nfn f(x) ↦ 1")[1]
    assert "invalid choice" in cell("%%hb --backend c\nfn f(x) ↦ x")[1]


def test_a_model_from_a_cell_trains_and_shows_its_result(cell):
    assert cell(LEARNER)[:2] == ("ok", "defined Mine\n")
    status, text, data = cell("import hbc\nrun = hbc.train(Mine, env='Maze', episodes=3, seed=0)\nrun")
    assert status == "ok", text
    assert {"text/html", "image/png"} & set(data)
    assert cell("bool(run.learner.top() == run.learner.q.max() > 0)")[1] == "True"
