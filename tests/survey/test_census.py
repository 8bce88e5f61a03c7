def write(box, name, text="", **front):
    box.write(
        f"blog/{name}",
        text or "---\n" + "".join(f"{key}: {value}\n" for key, value in front.items()) + "---\n",
    )


def test_a_page_of_80_is_not_the_616(box):
    for number in range(616):
        write(box, f"{number}.md", title=number)
    result = box.cli("census", "blog", "--expect", "80")
    assert result.returncode == 1 and "counted 616, expected 80" in result.stderr
    assert box.json("census", "blog", "--expect", "616")["exit"] == 0


def test_a_search_limit_of_50_against_a_series_of_121(box):
    for number, series in enumerate(['"field"'] * 60 + ["field"] * 61 + ["news"] * 545 + [""] * 13):
        write(box, f"{number}.md", series=series)
    census = box.json("census", "blog", "--by", "series")
    assert (census["total"], census["by"], census["missing"]) == (679, {"news": 545, "field": 121}, 13)
    narrowed = box.json("census", "blog", "--where", "series=field", "--expect", "50")
    assert (narrowed["exit"], narrowed["total"], narrowed["expected"]) == (1, 121, 50)


def test_files_as_people_save_them_are_counted_and_the_parts_sum_to_the_total(box):
    write(box, "bom.md", "\ufeff---\nseries: a\n---\n")
    write(box, "crlf.md", "---\r\nseries: a\r\n---\r\nText")
    write(box, "latin.md", "---\nseries: a\n---\ncaf\udce9")
    write(box, "toml.md", '+++\nseries = "a"\n+++\n')
    write(box, "no.md", series="no")
    write(box, "plain.md", "# Just text")
    write(box, "broken.md", "---\nseries: [\n---\n")
    write(box, "open.md", "---\nseries: a\n")
    (box.home / "blog/dangling.md").symlink_to("nowhere")
    (box.home / "blog/folder.md").mkdir()
    census = box.json("census", "blog", "--by", "series")
    assert (census["total"], census["by"], census["missing"]) == (9, {"a": 4, "no": 1}, 1)
    assert census["unreadable"] == ["broken.md", "dangling.md", "open.md"]


def test_names_that_disagree_with_their_slug_or_canonical_url(box):
    write(box, "real.md", slug="ghost", canonicalUrl="https://example.com/blog/real/")
    write(box, "moved.md", slug="moved", canonicalUrl="https://example.com/blog/elsewhere")
    census = box.json("census", "blog")
    assert census["slug_mismatches"] == [{"file": "real.md", "claims": "ghost"}]
    assert [each["file"] for each in census["canonical_mismatches"]] == ["moved.md"]


def test_zero_says_where_it_looked_and_what_a_wider_look_finds(box):
    for name in ("2026/a.md", "2026/b.md", "C.MD", "d.mdx"):
        write(box, name, title=1)
    census = box.json("census", "blog")
    assert (census["total"], census["wider"]) == (
        0,
        {"in another case": 1, "ending in .mdx": 1, "in subfolders": 2},
    )
    assert f"0 files match *.md in {box.home}/blog" in box.cli("census", "blog").stdout
    assert box.json("census", "blog", "--glob", "**/*.md")["total"] == 2


def test_a_missing_folder_is_an_error(box):
    result = box.json("census", "nowhere")
    assert result["exit"] == 1 and "total" not in result and "nowhere: No such file" in result["error"]


def test_a_count_is_certain_although_a_group_is_not(box):
    write(box, "a.md", author="writer", date="01/04/2027")
    census = box.json("census", "blog", "--where", "author=writer", "--by", "date", "--expect", "1")
    assert census["exit"] == 0
    assert census["unreadable"] == ["a.md"]


def test_an_empty_key_is_refused(box):
    assert box.json("census", "blog", "--by", "")["error"] == "--by is empty"
