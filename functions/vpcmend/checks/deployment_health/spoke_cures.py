"""The steps that deploy or update a member account's spoke, whether by hand or by the StackSet."""

from dataclasses import replace

from vpcmend.advice.commands import aws
from vpcmend.model.advice import Step
from vpcmend.model.case import Case, NoOptions
from vpcmend.model.subject import Place
from vpcmend.model.text import command


def is_left_to_the_stack_set(case: Case[NoOptions], account: str) -> bool:
    """Returns whether the account is watched only because it is in one of the organizational units."""
    scope = case.config.scope
    return bool(scope.organizational_units) and account not in scope.accounts


def deploy_by_hand(case: Case[NoOptions], account: str) -> list[Step]:
    hub = _hub(case)
    template = command("vpcmend", "spoke-template", "--hub-account", hub.account, "--hub-region", hub.region)
    deploy = (
        "deploy", "--stack-name", "vpcmend-spoke", "--template-file", "spoke.json",
        "--capabilities", "CAPABILITY_NAMED_IAM",
    )  # fmt: skip
    text = "Print the spoke template, where the deployment's vpcmend.toml is. That needs no account's credentials:"
    steps = [Step(text, f"{template} > spoke.json")]
    for region in case.scope.regions:  # The hub's Region is the first, and the role is made there.
        text = f"Deploy it in {region}, under its stack's own name if that differs:"
        steps.append(aws(text, Place(account, region), *deploy, service="cloudformation"))
    return steps


def update(case: Case[NoOptions], account: str) -> list[Step]:
    if not is_left_to_the_stack_set(case, account):
        return deploy_by_hand(case, account)
    again = Step("Deploy vpcmend again, which updates the StackSet:", "make deploy", account=_hub(case).account)
    return [again, ask_the_stack_set(case, account)]


def ask_the_stack_set(case: Case[NoOptions], account: str) -> Step:
    words = ["list-stack-instances", "--stack-set-name", f"{case.config.deployment.name}-spokes"]
    words += ["--stack-instance-account", account, "--query", "Summaries[].[Region,Status,StatusReason]"]
    step = aws("See how far the StackSet has got there, and why:", _hub(case), *words, service="cloudformation")
    if not case.config.scope.delegated_administrator:
        return step
    text = (
        "See how far the StackSet has got there, and why. It never reaches the management account, which needs the "
        "spoke template:"
    )
    return replace(step, text=text, command=f"{step.command} --call-as DELEGATED_ADMIN")


def _hub(case: Case[NoOptions]) -> Place:
    return Place(case.scope.accounts[0], case.scope.regions[0])
