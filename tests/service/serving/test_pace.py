from lowfold_service.serving import pace


def test_only_calls_no_larger_than_a_quick_one_count_as_quick(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(pace, "thread_time", lambda: clock[0])

    def take(seconds):
        clock[0] += seconds
        return "answer"

    learned = pace.Pace()
    assert not learned.is_quick("predict", 1)
    assert learned.run("predict", 100, take, 0.001) == "answer"
    learned.run("predict", 1, take, 0.0001)
    assert [learned.is_quick("predict", rows) for rows in (1, 100, 101)] == [True, True, False]
    assert not learned.is_quick("transform", 1)
    learned.run("predict", 100, take, 0.019)
    assert [learned.is_quick("predict", rows) for rows in (10, 11)] == [True, False]
