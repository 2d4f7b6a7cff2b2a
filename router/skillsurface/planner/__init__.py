"""From a Prompt and a task to a Trace: a model's tool loop, or an offline stand-in for one."""

from skillsurface.planner.chooser import ModelChooser
from skillsurface.planner.loop import DEFAULT_MAX_TURNS, ModelPlanner, Planner
from skillsurface.planner.prompts import as_tool, outline
from skillsurface.planner.standin import StandIn
from skillsurface.planner.trace import Call, Ending, Step, Trace
