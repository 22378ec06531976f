import pytest

from docs.generate import fresh_text, generated_files

START = "<!-- generated: cdc_sieve.rules.reference:options_table -->\n"


@pytest.mark.parametrize("path", generated_files(), ids=lambda path: path.name)
def test_generated_parts_are_current(path):
    assert path.read_text("utf-8") == fresh_text(path), "run: python docs/generate.py"


def test_a_stale_part_is_replaced_and_the_rest_is_kept(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"above\n{START}stale\n<!-- end generated -->\nbelow\n")
    fresh = fresh_text(page)
    assert "stale" not in fresh
    assert fresh.startswith(f"above\n{START}| Option |")
    assert fresh.endswith("|\n<!-- end generated -->\nbelow\n")


def test_a_part_with_no_end_is_refused(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"{START}stale\n")
    with pytest.raises(ValueError, match="broken marker"):
        fresh_text(page)
