"""Named sets of effects, for `raises` clauses and for `--approve` and `--reject`.

A set may name effects that nothing in this library raises, so that a program's clauses stay valid.
"""

__all__: list[str] = []


def _effects(names: str, prefix: str = "std") -> list[str]:
    return [f"{prefix}::{name}" for name in names.split()]


_FILE_READ = _effects("read readBinary ls glob grep")
_FILE_WRITE = _effects("write writeBinary edit applyPatch mkdir move copy remove")
_S3 = _effects("get getBinary put putBinary createBucket", "std::aws::s3")
_GITHUB_READ = _effects(
    "prList prGet prDiff prFiles prReviewList prReviewCommentList prChecks "
    "issueList issueGet issueCommentList issueSearch",
    "std::github",
)
_GITHUB_REVIEW = _effects("prReviewComment prReview prApprove", "std::github")
_GITHUB_ISSUE_WRITE = _effects("issueCreate issueComment issueUpdate issueLabel", "std::github")
_GITHUB_WRITE = _GITHUB_REVIEW + _GITHUB_ISSUE_WRITE
_FINANCE = _effects("fred edgar dbnomics")
_NOTES_READ = _effects("read search list", "std::notes")
_NOTES_WRITE = _effects("create append delete", "std::notes")
_GIT_READ = _effects("status log diff show branchList remoteList blame stashList", "std::git")
_GIT_WRITE = _effects(
    "add commit checkout switch branchCreate branchDelete stashPush stashPop restore", "std::git"
)

EFFECT_SETS = {
    "FileRead": _FILE_READ,
    "FileWrite": _FILE_WRITE,
    "FileSystem": _FILE_READ + _FILE_WRITE,
    "Shell": _effects("bash exec run"),
    "Network": [
        *_effects("fetch fetchJSON fetchMarkdown", "std::http"),
        *_effects("article search summary", "std::wikipedia"),
        *_effects("search tavilySearch weather browserUse gdelt littlesis yc hackernews"),
        *_effects("bluesky wikidata usaspending"),
        *_FINANCE,
        *_S3,
        *_GITHUB_READ,
        *_GITHUB_WRITE,
    ],
    "GitRead": _GIT_READ,
    "GitWrite": _GIT_WRITE,
    "Git": _GIT_READ + _GIT_WRITE,
    "AwsS3": [*_S3, "std::aws::s3::presignGet"],
    "GithubRead": _GITHUB_READ,
    "GithubReview": _GITHUB_REVIEW,
    "GithubIssueWrite": _GITHUB_ISSUE_WRITE,
    "GithubWrite": _GITHUB_WRITE,
    "Github": _GITHUB_READ + _GITHUB_WRITE,
    "DataFinance": _FINANCE,
    "Messaging": _effects("sendEmail sendSms sendIMessage"),
    "Secrets": _effects("getSecret setSecret deleteSecret"),
    "Auth": _effects("authorize getAccessToken revokeAuth"),
    "Calendar": _effects("listEvents createEvent updateEvent deleteEvent authorizeCalendar"),
    "Memory": _effects(
        "recall remember forget enableMemory disableMemory eraseMemory", "std::memory"
    ),
    "NotesRead": _NOTES_READ,
    "NotesWrite": _NOTES_WRITE,
    "Notes": _NOTES_READ + _NOTES_WRITE,
}
