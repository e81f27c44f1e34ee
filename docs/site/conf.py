"""Sphinx's settings. The site is the repository's Markdown, read where it lies.

The pages use no syntax of Sphinx's own, so ``expand`` adds what only a site can show.
"""

import inspect
import re

from sphinx.application import Sphinx

import kerode

project = "kerode"
release = kerode.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
]
root_doc = "README"
include_patterns = ["*.md", "docs/**.md"]
myst_heading_anchors = 4
copybutton_prompt_text = "$ "
copybutton_line_continuation_character = "\\"

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True  # Keeps the underscore that ends a name like tuning_.
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"kerode {release}"
html_extra_path = ["index.html"]
html_show_copyright = False
html_copy_source = False

LISTED_PAGE = re.compile(r"^\| \[(.+?)\]\((\S+)\.md\) \|", re.MULTILINE)
LISTED_SCRIPT = re.compile(r"^Script: \[.+\]\((\S+\.py)\)$", re.MULTILINE)
LISTED_MODULE = re.compile(r"^\| `(\w+)` \|", re.MULTILINE)

# For the names that do not show exactly their documented members.
AUTODOC_OPTIONS = {
    "Backtracking": [],
    "ControlProblem": [":members: with_gamma, with_times, sweep, gradient, model"],
    "Head": [":members: basis"],
    "Model": [
        ":members: predict, predict_gradient, warp, inverse, velocity, jacobian, "
        "determinant, min_layer_determinant, cut, tangent_kernel, n_layers, n_features",
        ":undoc-members:",
    ],
    "PaddedReadout": [],
    "Polynomial": [],
    "Problem": [],
    "Runs": [":members: X, y, table"],
    "Status": [":members:", ":undoc-members:"],
    "datasets": [":members:", ":undoc-members:"],
    "errors": [":members: TooLarge, Interrupted, Mishap, CampaignStopped"],
    "problems": [":members: initial_weights"],
    "solvers": [":members:", ":exclude-members: iterates, problem_type"],
}


def signatures(reference: str) -> str:
    """The docstrings of the public names, and of the modules that this page lists."""
    modules = LISTED_MODULE.findall(reference.partition("\n## Modules\n")[2])
    in_modules = {"sweep", *kerode.kernels.__all__, *modules}
    names = [name for name in kerode.__all__ if name not in in_modules]
    text = "\n## Signatures\n"
    for name in [*names, *modules]:
        options = AUTODOC_OPTIONS.get(name, [":members:"])
        if name in modules:
            kind, text = "module", f"{text}\n### kerode.{name}\n"
        elif inspect.isclass(getattr(kerode, name)):
            kind = "class"
        else:
            kind, options = "function", []
        directive = "\n   ".join([f".. auto{kind}:: kerode.{name}", *options])
        text += f"\n```{{eval-rst}}\n{directive}\n```\n"
    return text


def sidebar(tables: str) -> str:
    """The pages that these tables list. Sphinx warns of any page that none does."""
    trees = []
    for group in f"\n{tables}".split("\n### "):
        caption = group.partition("\n")[0]
        pages = [f"{title} <{page}>\n" for title, page in LISTED_PAGE.findall(group)]
        options = ":hidden:\n" + f":caption: {caption}\n" * bool(caption)
        trees.append(f"\n```{{toctree}}\n{options}\n{''.join(pages)}```\n")
    return "".join(trees)


def expand(app: Sphinx, page: str, source: list[str]) -> None:
    """Add the sidebar and the signatures, and show each script under its link."""
    source[0] = LISTED_SCRIPT.sub(r"\g<0>\n\n```{literalinclude} \1\n```", source[0])
    if page == root_doc:
        source[0] += sidebar(source[0].partition("\n## Manual\n")[2])
    elif page == "docs/benchmarks":
        source[0] += sidebar(source[0])
    elif page == "docs/reference":
        source[0] += signatures(source[0])


def keep_bars(
    app: Sphinx, kind: str, name: str, thing: object, options: object, lines: list[str]
) -> None:
    """In our docstrings |x| is a norm, and not a substitution."""
    lines[:] = [line.replace("|", r"\|") for line in lines]


def skip_plumbing(
    app: Sphinx, kind: str, name: str, member: object, *details: object
) -> bool | None:
    """Leave out our internal methods, and those that scikit-learn adds."""
    is_internal = str(member.__doc__).rstrip().endswith("Internal.")
    return True if is_internal or re.fullmatch(r"set_\w+_request", name) else None


def setup(app: Sphinx) -> None:
    app.connect("source-read", expand)
    app.connect("autodoc-process-docstring", keep_bars)
    app.connect("autodoc-skip-member", skip_plumbing)
