"""Folders or texts -> Library."""

from skillsurface.library.discovery import RESOURCE_FOLDERS, is_litter
from skillsurface.library.folders import FolderLoader, load_library, open_library, skill_roots
from skillsurface.library.library import Library, SkillSource
from skillsurface.library.memory import library_of
from skillsurface.library.reader import MAX_SKILL_BYTES, SPEC_DESCRIPTION
from skillsurface.library.skill import Diagnostic, Level, Skill, one_line
