# Bash completion for petrecon. Keys and templates come from the program itself.

_petrecon()
{
    local program=$1 word=$2 before=$3 words=

    if ((COMP_CWORD == 1)); then
        words="run simulate init info --help --version"
    elif [[ $before == --help ]]; then
        words=settings
    elif [[ $before == --device ]]; then
        words="auto cpu cuda"
    elif [[ $before == --split ]]; then
        words="auto points data"
    elif [[ $before == --set ]]; then
        # shellcheck disable=SC2016
        words=$("$program" --help settings | sed -n 's/^| `\([a-z_]*\.[a-z0-9_.]*\)`.*/\1=/p')
        words+=" scanner="
        compopt -o nospace 2>/dev/null
    elif [[ ${COMP_WORDS[1]} == init ]]; then
        words=$("$program" init 2>&1 | sed -n 's/^  \([^ ]*\).*/\1/p')
    elif [[ $word == -* && ${COMP_WORDS[1]} == run ]]; then
        words="--set --device --dry-run --force --shard --split --quiet"
    elif [[ $word == -* && ${COMP_WORDS[1]} == simulate ]]; then
        words="--set --device --dry-run --force --quiet"
    elif [[ $word == -* && ${COMP_WORDS[1]} == info ]]; then
        words="--json"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _petrecon petrecon
