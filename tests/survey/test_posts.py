"""Whether a post is the wanted one, however it was written. The census and the pass must agree."""

import os
import time
from datetime import datetime

import pytest

from holdshort.errors import BadUsage
from holdshort.survey.census import take_census

from support import fact

WANTED = {"date": "2027-01-04", "author": "writer"}
CLEAN = "---\ndate: 2027-01-04\nauthor: writer\n---\nText\n"


@pytest.fixture(autouse=True)
def host_in_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def verdict(tmp_path):
    """`yes`, `no`, or why it cannot be told."""

    def verdict(content, name="post.md", wanted=WANTED):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        census = take_census(str(tmp_path), name, where=wanted)
        return "yes" if census.total else census.unreadable_causes.get(name, "no")

    return verdict


def dated(written):
    return CLEAN.replace("2027-01-04", written)


@pytest.mark.parametrize(
    "written",
    [
        *("2027-1-4", "'Jan 04 2027'", "January 4th, 2027", "4 Jan 2027", "2027/01/04", "2027.1.4", "20270104"),
        *("2027-01-04T05:00:00Z", "2027-01-04 23:59", "2027-01-04 10:00:00 -0800", "2027-01-04 9:00 PM"),
        *("Mon, 04 Jan 2027 10:00:00 GMT", "2027-01-04 10:00:00 +0100 CET", "2027-01-04 10:00 EST"),
        *("Mon Jan 04 2027 23:30:00 GMT+0100 (CET)", "1799064000", "“2027-01-04”", "2027-01-04 # today"),
        *("!!timestamp 2027-01-04", "2027-01-04T00:00:00+09:00"),
    ],
)  # fmt: skip
def test_a_date_is_read_however_it_is_written(verdict, written):
    assert verdict(dated(written)) == "yes"


@pytest.mark.parametrize(
    "written",
    [
        *("2027-04-01", "2027-4-1", "2027/04/01", "02/03/2027", "01/04/2026", "1/4/26", "Mar 4", "Feb 2027"),
        *("2026", "4 janvier 2019", "17 mars 2027", "2027-01-03 23:59", "2027-01-03T12:00:00-08:00"),
        *("2027-01-03 15:00 EST", "2019-02-30", "2027-01-01 10:00 XYZ"),
    ],
)  # fmt: skip
def test_a_date_that_cannot_be_the_day_is_no_doubt(verdict, written):
    assert verdict(dated(written)) == "no"


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        *((written, "is ambiguous") for written in ("01/04/2027", "04.01.2027", "1/4/27", "27-01-04", "Jan 4")),
        *((written, "is ambiguous") for written in ("January 2027", "2027", "2027-01-03 22:00 XYZ")),
        ("2027-01-03T23:30:00-08:00", "is ambiguous"),
        ("2027-01-04T01:00:00+09:00", "is ambiguous"),
        ("4 janvier 2027", "cannot be read as a date"),
        ("2027年1月4日", "cannot be read as a date"),
        ("soon", "cannot be read as a date"),
    ],
)  # fmt: skip
def test_a_date_that_could_be_the_day_is_a_doubt_unless_the_author_is_another(verdict, written, cause):
    assert f'its date "{written}" {cause}' in verdict(dated(written))
    assert verdict(dated(written).replace("writer", "ann")) == "no"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        *((f"{key}: 2027-01-04", "yes") for key in ("publishedDate", "date_published", "published_on")),
        ("created: 2027-01-04", 'its created "2027-01-04" may be its date'),
        ("datum: 4 Jan 2027", 'its datum "4 Jan 2027" may be its date'),
        ("date: 2026-12-20\npublishDate: 2027-01-04", 'its publishdate "2027-01-04" may be its date'),
        *((f"date: 2026-12-20\n{key}: 2027-01-04", "no") for key in ("updatedDate", "lastmod", "event")),
        ("title: Plans for 2027", "no"),
    ],
)
def test_a_date_under_another_key(verdict, fields, expected):
    assert verdict(CLEAN.replace("date: 2027-01-04", fields)) == expected


@pytest.mark.parametrize("written", ["content/authors/writer.md", "'@writer'"])
def test_an_authors_page_or_handle_is_a_doubt(verdict, written):
    assert 'may mean "writer"' in verdict(CLEAN.replace("writer", written))


FORMS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "notepad": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "cr": CLEAN.replace("\n", "\r"),
    "windows-1252": CLEAN.replace("date", "title: Café\ndate").encode("cp1252"),
    "trailing-spaces": CLEAN.replace("\n", " \t\n"),
    "html-comment-first": "\n<!-- a\nb -->\n\n" + CLEAN,
    "hash-comment-first": "# Draft\n" + CLEAN,
    "capitals": "---\nDate: 2027-01-04\nAUTHOR: writer\n---",
    "tabs": "---\ndate:\t2027-01-04\nauthors:\n\t- ann\n\t- writer\n---\n",
    "list": "---\ndate: 2027-01-04\nauthor: [ann, writer]\n---\n",
    "list-in-a-text": "---\ndate: 2027-01-04\nauthor: Ann and writer <w@example.com>\n---\n",
    "curly-quotes": "---\ndate: 2027-01-04\nauthor: “writer”\n---\n",
    "same-key-twice": "---\ndate: 2027-01-04\ndate: 2027-1-4\nauthor: writer\n---\n",
    "astro": "---\npubDate: 'Jan 04 2027'\nauthor:\n  name: writer\n  url: /w\n---\n",
    "hugo-toml": "+++\ndate = 2027-01-04T09:00:00+01:00\n[params]\nauthor = 'writer'\n+++\n",
    "hugo-published": "---\npublished: 2027-01-04\nauthor: writer\n---\n",
    "hugo-json": '{\n  "date": "2027-01-04",\n  "authors": ["writer"]\n}\nText',
    "eleventy-json": '---json\n{"date": "2027-01-04", "author": "writer"}\n---\n',
    "zola": '+++\ndate = 2027-01-04\n[taxonomies]\nauthors = ["writer"]\n+++\n',
    "pelican": "Title: One: two\nDate: 2027-01-04 10:20\nAuthors: Ann, writer\n\nText",
    "pelican-rst": "One: two\n########\n\n:date: 2027-01-04 10:20\n:authors: Ann; writer\n\nText",
    "org": "#+TITLE: One\n#+DATE: 2027-01-04\n#+AUTHOR: writer\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_front_matter_as_people_write_and_save_it(verdict, form):
    assert verdict(FORMS[form]) == "yes"
    assert verdict(FORMS[form], wanted=WANTED | {"date": "2027-01-05"}) == "no"
    assert verdict(FORMS[form], wanted=WANTED | {"author": "write"}) == "no"


@pytest.mark.parametrize("name", ["2027-01-04-hi.md", "2027-1-4-hi/index.md", "2027/01/04/hi.md"])
def test_the_date_in_a_path_counts_unless_the_front_matter_has_one(verdict, name):
    assert verdict("---\nauthor: writer\npublished: true\n---\n", name) == "yes"
    assert verdict(dated("2026-05-05"), name) == "no"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\ndate: 2027-01-04\ndate: 2020-01-01\nauthor: writer\n---\n", "gives date twice"),
        ('{"date": "2027-01-04", "date": "2020-01-01", "author": "writer"}', "gives date twice"),
        ("---\ndate: 2027-01-04\nauthor: Writer\n---\n", 'its author "Writer" may mean "writer"'),
        ("---\ndate: Jan 4 2027\nauthor: writer\n", "never closed"),
        ("---\ntitle: a: b\ndate: 2027-1-4\nauthor: writer\n---\n", "on line 2"),
        ("+++\ndate = “2027-01-04”\nauthor = 'writer'\n+++\n", "not TOML"),
        ("---js\n{date: new Date(), author: 'writer'}\n---\n", "JavaScript"),
        ("export const meta = {\n  date: '2027-01-04',\n  author: 'writer',\n}\n", "not in front matter"),
        ('// Draft\n{"date": "01/04/2027", "author": "writer"}', "not in front matter"),
        ("---\n---\ndate: 2027-01-04\nauthors:\n  - writer\n---\n", "not in front matter"),
        ("\0" * 64, "not text"),
    ],
)
def test_a_post_that_may_be_the_one_is_a_doubt(verdict, text, cause):
    assert cause in verdict(text)


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: a: b\ndate: 2019-01-04\nauthor: writer\n---\n",
        "---\ntitle: a: b\npubDate: 'Jan 04 2019'\nauthor: writer\n---\n",
        "---\ntitle: a: b\ndate: 2027-01-04\nauthor: ann\n---\n",
        "# How to post\n\nBegin like this:\n\n    date: YYYY-MM-DD\n    author: writer\n",
        dated("2019-01-04") + CLEAN,
        "",
    ],
)
def test_a_broken_or_bare_file_that_is_plainly_another_is_no_doubt(verdict, text):
    assert verdict(text) == "no"


@pytest.mark.parametrize(
    ("line", "key", "value", "expected"),
    [
        ("author: Jose\u0301", "author", "José", "yes"),
        ("author: O\u2019Brien", "author", "O'Brien", "yes"),
        ("draft: True", "draft", "true", "yes"),
        ("updated: Jan 4, 2027", "updated", "2027-1-4", "yes"),
        ("date: 2027-01-04T05:00:00Z", "date", "2027-01-04 06:00:00+01:00", "yes"),
        ("date: 2027-01-04T05:00:00Z", "date", "2027-01-04T06:00:00Z", "no"),
        ("title: Hello, world", "title", "Hello", "no"),
        ("title: Review of 2027", "title", "2027-01-05", "no"),
        ("title: Notes 2027", "title", "Notes 2027", "yes"),
        ("slug: 2027-01-04-12", "slug", "2027-01-04-13", "no"),
        ("version: 1.10", "version", "1.1", "no"),
        ("tags: daily news", "tags", "news", 'its tags "daily news" may mean "news"'),
    ],
)
def test_other_values(verdict, line, key, value, expected):
    assert verdict(f"---\n{line}\n---\n", wanted={key: value}) == expected


def test_a_name_in_a_legacy_encoding_is_a_doubt_only_where_it_could_match(verdict):
    post = CLEAN.replace("writer", "José").encode("cp1252")
    assert verdict(post, wanted={"author": "José"}) == "its author is not in UTF-8"
    assert verdict(post) == "no"


@pytest.mark.parametrize("written", ["Last Modified", "git Created"])
def test_a_date_that_eleventy_takes_from_the_file_is_no_doubt_once_that_is_older(box, written):
    clone = box.site()[1]
    changed = datetime(2027, 1, 4, 12)
    os.utime(box.write(clone / "post.md", dated(written)), (changed.timestamp(), changed.timestamp()))
    box.git(clone, "add", "post.md")
    box.git(clone, "commit", "--message", "Post", "--date", changed.isoformat())
    assert take_census(str(clone), "post.md", where={"date": "2027-01-04"}).unreadable == ["post.md"]
    assert take_census(str(clone), "post.md", where={"date": "2027-01-05"}).unreadable == []


def test_a_wanted_date_must_name_one_day(verdict):
    with pytest.raises(BadUsage, match="does not name one day"):
        verdict(CLEAN, wanted={"date": "01/04/2027"})


def test_groups_are_days_and_sum_to_the_total(tmp_path):
    for number, written in enumerate(["2027-1-4", "Jan 04 2027", "2027-01-04 09:00", "01/04/2027", ""]):
        (tmp_path / f"{number}.md").write_text(dated(written))
    census = take_census(str(tmp_path), "*.md", by="Date")
    assert census.by == {"2027-01-04": 3}
    assert census.unreadable == ["3.md"]
    assert census.missing == 1
    assert census.total == 5


@pytest.mark.parametrize(
    ("written", "key", "words", "silent"),
    [
        ("Jan 04 2027", "author", "blog/a.md has date: 2027-01-04, author: writer", True),
        ("01/04/2027", "author", 'blog/a.md may be such a post (its date "01/04/2027" is ambiguous', False),
        ("2020-01-01", "auther", "no file matching blog/*.md has the key auther", False),
    ],
)
def test_the_pass_blocks_and_only_a_certain_post_is_nothing_to_do(box, written, key, words, silent):
    box.repos.clone(box.repos.remote("site", [("Post", {"blog/a.md": dated(written)})]), "site")
    box.config(f"""
        [pass.p]
        clone = "~/site"
        posts = "blog/*.md"
        no_post = {{ date = 2027-01-04, {key} = "writer" }}
        silent = ["no_post"]
    """)
    report = box.json("pass", "p")
    assert report["blocked"] == ["no_post"]
    assert words in fact(report, "no_post")["value"]
    assert (box.cli("pass", "p", "--", "true").stdout == "[SILENT]\n") == silent
    where = ("--where", "date=2027-01-04", "--where", f"{key}=writer")
    assert box.cli("census", "site/blog", *where, "--expect", "0").returncode == 1
