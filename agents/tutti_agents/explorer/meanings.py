"""What a control is for, by what it says. Names in a page's code count too, and are mostly English in any language."""

import re
from enum import StrEnum
from functools import lru_cache


class Meaning(StrEnum):
    LEAVE = "leave"  # after which the visitor may be locked out
    DISMISS = "dismiss"
    DESTROY = "destroy"
    CONFIRM = "confirm"
    CREATE = "create"
    EDIT = "edit"
    OPEN = "open"
    TRANSFER = "transfer"
    RETURN = "return"
    READ = "read"


# The first that matches decides.
_WORDS = {
    Meaning.LEAVE: "(log|sign) ?(me )?(out|off)|end session|(switch|change) (user|account)|"
    "(delete|close|remove|deactivate) (my |your |this )?account|(change|reset|new) (my |your )?password|"
    "password change|d[eé]connexion|d[eé]connecter|abmelden|ausloggen|cerrar (la )?sesi[oó]n|sair|"
    "terminar sess[aã]o|esci|disconnetti|uitloggen|afmelden|logga ut|wyloguj|выйти|выход|đăng xuất|"
    "ログアウト|退出登录|注销|登出|로그아웃",
    Meaning.DISMISS: "cancel|close|dismiss|discard|not now|no thanks|annuler|fermer|abbrechen|schlie(ß|ss)en|"
    "cancelar|cerrar|fechar|annulla|chiudi|отмена|закрыть|キャンセル|閉じる|取消|关闭",
    Meaning.DESTROY: "delete|remove|clear|reset|trash|erase|supprimer|löschen|eliminar|excluir|elimina|"
    "удалить|削除|删除",
    Meaning.CONFIRM: "ok|okay|yes|save|submit|apply|done|confirm|continue|next|send|finish|update|run|execute|go|"
    "register|(log|sign) ?(in|up)|enregistrer|valider|envoyer|speichern|weiter|senden|guardar|aceptar|enviar|"
    "salvar|salva|сохранить|保存|送信|确定|提交",
    Meaning.CREATE: "new|add|create|insert|append|duplicate|clone|ajouter|nouveau|neu|hinzufügen|añadir|nuevo",
    Meaning.EDIT: "edit|change|rename|modify|format|sort|filter|transform|search|find|modifier|bearbeiten|editar",
    Meaning.OPEN: "menu|more|settings?|options?|preferences|prefs|propert(y|ies)|config\\w*|advanced|tools|manage\\w*|"
    "actions?|open|show|view|expand|details?|dropdown|tab|mode|preview|paramètres|einstellungen|ajustes",
    Meaning.TRANSFER: "import|export|upload|download|print|share|copy|paste|cut",
    Meaning.RETURN: "home|back|previous|undo|redo|refresh|reload|accueil|retour|zurück",
    Meaning.READ: "help|about|docs|documentation|licen[cs]e|privacy|terms|credits|skip",
}
_PATTERNS = {meaning: re.compile(rf"\b({words})\b") for meaning, words in _WORDS.items()}
_CROSSES = ("\N{MULTIPLICATION SIGN}", "✕", "✖", "x")
_BREAKS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")


def words_of(text: str) -> str:
    """In lower case and one space apart, however they were joined."""
    return _BREAKS.sub(" ", text).lower().strip()


@lru_cache(maxsize=10_000)
def meaning_of(label: str, hints: str = "") -> Meaning | None:
    """What a person reads goes before what the code says, unless that is a way out."""
    if label.strip().lower() in _CROSSES:
        return Meaning.DISMISS
    said, coded = (
        next((meaning for meaning, pattern in _PATTERNS.items() if pattern.search(words_of(text))), None)
        for text in (label, hints)
    )
    return coded if coded is Meaning.LEAVE else said or coded
