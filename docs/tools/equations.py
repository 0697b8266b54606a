"""A Markdown extension that turns $...$ and $$...$$ into MathML, which browsers show without a script."""

from re import Match

from markdown import Extension, Markdown
from markdown.inlinepatterns import InlineProcessor
from math_core import LatexToMathML

EQUATION = r"(?<!\\)(\${1,2})([^$]+)\1"
AFTER_CODE_BEFORE_ESCAPES = 185  # a priority among Markdown's own patterns


class Equation(InlineProcessor):
    def handleMatch(self, m: Match[str], data: str) -> tuple[str, int, int]:
        mathml = LatexToMathML().convert_with_local_state(m[2], displaystyle=m[1] == "$$")
        return self.md.htmlStash.store(mathml), *m.span()


class Equations(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.inlinePatterns.register(Equation(EQUATION, md), "equation", AFTER_CODE_BEFORE_ESCAPES)


makeExtension = Equations
