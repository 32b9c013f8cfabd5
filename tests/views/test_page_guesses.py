"""A net with guesses in the page: it opens on the accepting path, and takes another from the form."""


def test_the_page_plays_the_path_that_the_search_found(page):
    given = ["composite", "--input", "1" * 9]
    page.open(*given)
    assert page.find("#guesses").get_property("value") == "12"
    page.assert_ticks_as(*given)
    assert page.assert_ends_as(*given)["verdict"] == "accept"


def test_typed_guesses_pick_another_path_whose_rejection_is_not_the_machines(page):
    page.open("composite", "--input", "1" * 9)
    for guesses, verdict, says in [("2", "reject", "on these guesses"), ("1", "guesses", "none is left")]:
        page.fill("#guesses", guesses)
        page.press("Enter")
        seen = page.press("End")
        assert (seen["verdict"], says in seen["details"]) == (verdict, True)
    page.fill("#guesses", "7")
    page.press("Enter")
    assert "A guess is one of: 1 2" in page.ask("return document.body.innerText")
