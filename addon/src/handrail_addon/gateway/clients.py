"""What to paste into common MCP clients."""

import json
import shlex

from handrail_engine.protocol.gateway import ClientLines


def client_lines(url: str, token: str) -> list[ClientLines]:
    """For each client, the command or the settings that connect it."""
    bearer = f"Bearer {token}"
    server = {"type": "http", "url": url, "headers": {"Authorization": bearer}}
    added = ["mcp", "add", "--transport", "http", "handrail", url]
    added += ["--header", f"Authorization: {bearer}"]
    in_toml = [
        "[mcp_servers.handrail]",
        f"url = {json.dumps(url)}",
        f'http_headers = {{ Authorization = "{bearer}" }}',
    ]
    texts = {
        "Claude Code": shlex.join(["claude", *added]),
        "Gemini CLI": shlex.join(["gemini", *added]),
        "VS Code": shlex.join(["code", "--add-mcp", json.dumps({"name": "handrail", **server})]),
        "Codex, in ~/.codex/config.toml": "\n".join(in_toml),
        "Cursor and others, in mcp.json": json.dumps({"mcpServers": {"handrail": server}}),
    }
    return [{"name": name, "text": text} for name, text in texts.items()]
