import pytest

from bench.profiling import shares

SIFTING = "CPyDef_sifting___Sieve___sift\nCPyDef_sifter___Sifter____sift_slice"


def test_a_sample_counts_once_and_a_library_keeps_what_it_calls():
    stacks = [
        f"__memmove_avx\nJSONEncoder_encode\nCPyDef_debezium___RowEvent___rebuild\n{SIFTING}",
        f"PyList_Append\nCPyDef_plan___Plan___decide\n{SIFTING}",
        f"CPyDef_plan___Plan___decide\n{SIFTING}",
        "_PyEval_EvalFrameDefault",
    ]
    assert {name: share for name, share in shares(stacks).items() if share} == {
        "msgspec: checking, splitting and writing JSON": 0.25,
        "Routes, rows and decisions": 0.5,
        "Requests, metrics and the event loop": 0.25,
        "largest_function": "plan___Plan___decide",
        "largest_share": 0.5,
    }


def test_stacks_without_names_are_refused():
    with pytest.raises(RuntimeError, match="could not read the stacks"):
        shares(["[unknown]"])
