"""`suffice demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from suffice import loans
from suffice.errors import listing
from suffice.explainer import Explainer


def demo(
    save: Annotated[Path | None, Option(metavar="FOLDER", help="Also write the example's files there.")] = None,
) -> None:
    """Explain a refusal by a small model of synthetic loan applications."""
    example = loans.example()
    if save is not None:
        example.save(save)
    explainer = Explainer(example.model, example.constraints, example.data, labels=example.labels)
    refusals = example.data[example.model.predict(example.data) == 1].head(40)
    reasons = {number: (explainer.why(row, "axp"), explainer.why(row, "pcpi")) for number, row in refusals.iterrows()}

    def merit(number: int) -> tuple[bool, bool, int]:
        plain, preferred = reasons[number]
        return (
            not set(preferred.features) < set(plain.features),
            "tenure" not in plain.features,
            len(plain.rule),
        )

    number = min(reasons, key=merit)
    plain, preferred = reasons[number]
    print(f"A loan model, fitted to {len(example.data):,} synthetic applications, refuses row {number}:\n")
    print(example.data.loc[[number]].to_string(index=False, na_rep="missing"))
    print(f"\nWith the columns taken as independent, a minimal reason is:\n\n{plain.rule}")
    print("\nBut they are not independent:\n\n" + "\n".join(f"  {line}" for line in example.constraints))
    dropped = listing(name for name in plain.features if name not in preferred.features)
    print(f"\nUnder these constraints, the reason does without {dropped}:\n\n{preferred.rule}")
    broad = explainer.why(example.data.loc[number])
    print(f"\nThe default reason is chosen to cover many applications:\n\n{broad.text(witnesses=True)}")


COMMANDS = {"demo": demo}
