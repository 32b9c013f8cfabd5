from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from tmnn.machine.cases import earlier_overlaps, first_match_boxes

boxes = st.lists(st.tuples(*[st.frozensets(st.sampled_from("abc"), min_size=1)] * 3), max_size=6)


@given(boxes)
def test_overlaps_are_the_boxes_that_share_a_case(boxes):
    cases = [set(product(*box)) for box in boxes]
    expected = [[j for j in range(i) if cases[i] & cases[j]] for i in range(len(boxes))]
    assert list(earlier_overlaps(boxes)) == expected


@given(boxes)
def test_each_case_goes_once_to_the_first_box_that_has_it(boxes):
    taken = set()
    for box, pieces in zip(boxes, first_match_boxes(boxes), strict=True):
        assert sorted(case for piece in pieces for case in product(*piece)) == sorted(
            {*product(*box)} - taken
        )
        taken.update(product(*box))
