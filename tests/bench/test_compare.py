from bench.compare import compared


def test_the_ratio_is_of_the_later_median_to_the_earlier():
    cells = compared({"rate": [1000, 4000, 2000]}, {"rate": [9000, 1000, 1500]}, "rate")

    assert cells == ["2,000 (1,000 to 4,000)", "1,500 (1,000 to 9,000)", "0.75"]


def test_a_failed_run_has_no_figure_and_no_ratio():
    assert compared({"rate": [5]}, {"error": "exit 1"}, "rate") == ["5 (5 to 5)", "failed", ""]
