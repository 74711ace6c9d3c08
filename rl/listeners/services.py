"""One request to each web service, for the transcript of a clip.

A transcript is "" only where the service says that it recognised nothing. SpeechRecognition's own
parsers report that and a reply without a result alike, so the replies are read here.
"""

import contextlib
import http.client
import importlib
import json
from collections.abc import Iterator
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from speech_recognition import AudioData, Recognizer, RequestError
from speech_recognition.recognizers.google import create_request_builder

# The longest that a service may stay silent.
TIMEOUT_S = 60

_AZURE_NO_SPEECH = ("NoMatch", "InitialSilenceTimeout", "BabbleTimeout")


class TransientError(Exception):
    """A failure after which the same request may succeed, but not within `retry_after_s`."""

    def __init__(self, cause: str, retry_after_s: float = 0) -> None:
        super().__init__(cause)
        self.retry_after_s = retry_after_s


def _refusal(status: int, cause: str, headers: Any) -> Exception:
    if status not in (408, 429) and status < 500:
        return RequestError(cause)
    try:
        retry_after_s = float(headers.get("Retry-After", ""))
    except ValueError:
        return TransientError(cause)
    return TransientError(f"{cause}; it asks for a wait of {retry_after_s:g} s", retry_after_s)


@contextlib.contextmanager
def _connection() -> Iterator[None]:
    """Sort the failures of urllib and of reading JSON into those that may pass and the rest."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise _no_result(error.doc) from error
    except (RequestError, OSError, http.client.HTTPException) as error:
        # SpeechRecognition's message leaves out the status and the headers.
        cause = error.__context__ if isinstance(error, RequestError) else error
        if isinstance(cause, HTTPError):
            with cause:
                raise _refusal(cause.code, str(cause), cause.headers) from error
        raise TransientError(str(cause)) from error


def _no_result(reply: object) -> TransientError:
    return TransientError(f"its reply holds no result: {reply!r}")


def _post(request: Request) -> str:
    with urlopen(request, timeout=TIMEOUT_S) as response:
        return response.read().decode(errors="replace")


def _recognizer() -> Recognizer:
    recognizer = Recognizer()
    recognizer.operation_timeout = TIMEOUT_S
    return recognizer


def google(audio: AudioData, key: str) -> str:
    # The library's own default is plain HTTP with a key that everyone shares.
    endpoint = "https://www.google.com/speech-api/v2/recognize"
    request = create_request_builder(endpoint=endpoint, key=key).build(audio)
    # The library ignores its encoder's exit status, and would ask about no audio.
    if not request.data:
        raise RequestError("the `flac` program could not encode the clip")
    with _connection():
        replies = [json.loads(line) for line in _post(request).splitlines() if line.strip()]
    # An empty result comes first, and alone if nothing was recognised.
    match [reply for reply in replies if reply != {"result": []}]:
        case [{"result": [{"alternative": [{"transcript": str(text)}, *_]}, *_]}, *_]:
            return text
        case [] if replies:
            return ""
    raise _no_result(replies)


def wit(audio: AudioData, key: str) -> str:
    with _connection():
        reply = _recognizer().recognize_wit(audio, key, show_all=True)
    match reply:
        case {"_text": str(text)} if "error" not in reply:
            return text
    raise _no_result(reply)


def azure(audio: AudioData, key: str, region: str) -> str:
    # The library would first ask for a token, under a time limit of its own. The key will do.
    request = Request(
        f"https://{region}.stt.speech.microsoft.com/speech/recognition/conversation"
        "/cognitiveservices/v1?language=en-US&format=detailed&profanity=masked",
        audio.get_wav_data(),
        {
            "Ocp-Apim-Subscription-Key": key,
            "Content-Type": f"audio/wav; codecs=audio/pcm; samplerate={audio.sample_rate}",
        },
    )
    with _connection():
        reply = json.loads(_post(request))
    match reply:
        case {"RecognitionStatus": "Success", "NBest": [{"Display": str(text)}, *_]}:
            return text
        case {"RecognitionStatus": "Success", "DisplayText": str(text)}:
            return text
        case {"RecognitionStatus": "Success", "NBest": []}:
            return ""
        case {"RecognitionStatus": status} if status in _AZURE_NO_SPEECH:
            return ""
    raise _no_result(reply)


def houndify(audio: AudioData, client_id: str, client_key: str) -> str:
    with _connection():
        reply = _recognizer().recognize_houndify(audio, client_id, client_key, show_all=True)
    match reply:
        case {"Status": "Error"}:
            raise _no_result(reply.get("ErrorMessage", reply))
        case {"Disambiguation": {"ChoiceData": [{"Transcription": str(text)}, *_]}}:
            return text
        case {"Disambiguation": {"ChoiceData": []}}:
            return ""
    raise _no_result(reply)


def _transcription(package: str, model: str, audio: AudioData, key: str) -> str:
    """OpenAI's and Groq's clients are alike. SpeechRecognition gives neither a time limit."""
    library = importlib.import_module(package)
    try:
        # The caller retries, by one rule for all services.
        with library.Client(api_key=key, timeout=TIMEOUT_S, max_retries=0) as client, _connection():
            reply = client.audio.transcriptions.create(
                file=("clip.wav", audio.get_wav_data()), model=model, language="en"
            )
    except library.APIStatusError as error:
        cause = f"HTTP Error {error.status_code}: {error.body}"
        raise _refusal(error.status_code, cause, error.response.headers) from error
    except library.APIConnectionError as error:
        raise TransientError(str(error)) from error
    if isinstance(text := getattr(reply, "text", None), str):
        return text
    raise _no_result(reply)


def openai(audio: AudioData, key: str) -> str:
    return _transcription("openai", "whisper-1", audio, key)


def groq(audio: AudioData, key: str) -> str:
    return _transcription("groq", "whisper-large-v3-turbo", audio, key)
