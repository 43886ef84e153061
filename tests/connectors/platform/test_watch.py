from connectors.platform.watch import FileWatch


def looks(watch, count=3):
    return [watch.changed() for _ in range(count)]


def test_a_change_is_reported_once_when_the_writing_has_stopped(tmp_path):
    path = tmp_path / "demur.toml"
    watch = FileWatch(path)
    assert looks(watch) == [False] * 3
    for length in range(1, 4):
        path.write_text("a" * length)
        assert not watch.changed()
    assert looks(watch) == [True, False, False]
    path.unlink()
    assert looks(watch) == [False, True, False]


def test_it_follows_the_links_of_a_config_map(tmp_path):
    def project(version):
        (tmp_path / version).mkdir()
        (tmp_path / version / "demur.toml").write_text("same size")
        (tmp_path / "..next").symlink_to(version)
        (tmp_path / "..next").replace(tmp_path / "..data")

    project("first")
    (tmp_path / "demur.toml").symlink_to("..data/demur.toml")
    watch = FileWatch(tmp_path / "demur.toml")
    project("second")
    assert looks(watch) == [False, True, False]
