"""Skills as they lie in agents' folders, the odd ones too."""

import json

from support.folders import write_file, write_skill

ODD_FILES = {
    "no-frontmatter": "# Sharpen a knife\n\nUse a stone.\n",
    "no-description": "---\nname: no-description\n---\nHone it.\n",
    "no-name": "---\ndescription: Has no name.\n---\nGo.\n",
    "empty": "",
    "bom": "\ufeff---\r\nname: bom\r\ndescription: Saved by Notepad.\r\n---\r\nGo.\r\n",
    "utf-16": "---\nname: utf-16\ndescription: Saved by PowerShell.\n---\nGo.\n".encode("utf-16"),
    "preamble": "\n---\nname: preamble\ndescription: Starts with a blank line.\n---\nGo.\n",
    "colon": "---\nname: colon\ndescription: Use when: a colon is unquoted\n---\nGo.\n",
    "hint": "---\nname: hint\ndescription: Takes arguments.\nargument-hint: [file] [line]\n---\nGo.\n",
    "bad-yaml": '---\nname: bad-yaml\ndescription: Is broken.\nx: [a\n\tb: "c\n---\nGo.\n',
    "long-name": f"---\nname: {'n' * 70}\ndescription: Has a long name.\n---\nGo.\n",
}


def write_odd_skills(root):
    for folder, content in ODD_FILES.items():
        write_file(root / folder / "SKILL.md", content)
    for folder in ("plain", "plain/inner/nested", "group/grouped", ".hidden", "1/2/3/4/5/6/seven-deep"):
        write_skill(root, folder.rpartition("/")[2], folder=folder)
    write_skill(root, "declared", folder="renamed")
    write_skill(root, "user-only", keys="disable-model-invocation: true")
    write_skill(root, "some-paths", keys="paths: src/**")
    write_file(
        write_skill(root, "explicit") / "agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n"
    )
    write_skill(root, "switched-off")


def write_marketplace(folder):
    """Three plugins: one as usual, one that says where its skills are, and one that is a single skill."""
    plugins = {"bakery": {}, "cellar": {"skills": ["./wines"]}, "scale": {}}
    entries = [{"name": name, "source": f"./{name}"} for name in plugins]
    write_json(
        folder / ".claude-plugin/marketplace.json",
        {"name": "shop", "owner": {"name": "x"}, "plugins": entries},
    )
    for name, keys in plugins.items():
        write_json(folder / name / ".claude-plugin/plugin.json", {"name": name, "version": "1.0.0", **keys})
    write_skill(folder / "bakery/skills", "proof")
    write_skill(folder / "bakery/skills", "knead", folder="dough")
    write_file(folder / "bakery/commands/bake.md", "---\ndescription: Bakes it.\n---\nBake.\n")
    write_file(folder / "bakery/commands/undescribed.md", "Just do it.\n")
    write_skill(folder / "cellar/wines", "decant")
    write_skill(folder / "cellar/skills", "cork")
    write_skill(folder, "weigh", folder="scale")
    return folder


def write_json(path, values):
    """Adds to the file's keys."""
    write_file(path, json.dumps((json.loads(path.read_bytes()) if path.exists() else {}) | values))
