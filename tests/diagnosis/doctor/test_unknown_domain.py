"""A key in configuration.yaml that is no integration."""


def test_a_misspelt_integration_is_an_error(cli, rig):
    path = rig.config_dir / "configuration.yaml"
    text = path.read_text()
    path.write_text(f"{text}imput_text:\n  note:\n")
    try:
        found = cli("doctor", "--json").json["items"]
    finally:
        path.write_text(text)
    (finding,) = [item for item in found if "there is no integration" in item["message"]]
    assert ("imput_text" in finding["message"], finding["severity"]) == (True, "error")
