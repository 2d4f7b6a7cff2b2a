"""Folders -> Library."""

from skillsurface.library.folders import FolderLoader, load_library, open_library
from skillsurface.library.library import Library, SkillSource
from skillsurface.library.memory import library_of
from skillsurface.library.skill import Diagnostic, Skill

__all__ = [
    "Diagnostic",
    "FolderLoader",
    "Library",
    "Skill",
    "SkillSource",
    "library_of",
    "load_library",
    "open_library",
]
