//! The files that a transcript links to: which contents get one, and what each is called.

use std::{collections::HashMap, fmt::Write};

use crate::model::{Attachment, Body, Content, Conversation, Digest, Message};

/// Media types and their extensions. Any other file ends in `.bin`, so that opening one never runs it.
const PICTURES: [(&str, &str); 8] = [
    ("image/png", "png"),
    ("image/jpeg", "jpg"),
    ("image/jpg", "jpg"),
    ("image/gif", "gif"),
    ("image/webp", "webp"),
    ("image/avif", "avif"),
    ("image/bmp", "bmp"),
    ("image/svg+xml", "svg"),
];
const DOCUMENTS: [(&str, &str); 14] = [
    ("application/pdf", "pdf"),
    ("application/zip", "zip"),
    ("application/gzip", "gz"),
    ("application/vnd.openxmlformats-officedocument.wordprocessingml.document", "docx"),
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
    ("application/vnd.openxmlformats-officedocument.presentationml.presentation", "pptx"),
    ("audio/mpeg", "mp3"),
    ("audio/ogg", "ogg"),
    ("audio/wav", "wav"),
    ("image/heic", "heic"),
    ("image/tiff", "tiff"),
    ("video/mp4", "mp4"),
    ("video/quicktime", "mov"),
    ("video/webm", "webm"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct LinkedFile<'a> {
    /// Relative to the transcript: `images/<stem>-<n>.<ext>` or `files/<stem>-<n>.<ext>`.
    pub path: String,
    pub content: FileContent<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileContent<'a> {
    Text(&'a str),
    Binary(Digest),
}

impl FileContent<'_> {
    pub fn digest(self) -> Digest {
        match self {
            Self::Text(text) => Digest::of(text.as_bytes()),
            Self::Binary(digest) => digest,
        }
    }
}

impl LinkedFile<'_> {
    /// Whether browsers can show it as a picture.
    pub fn is_picture(&self) -> bool {
        self.path.starts_with("images/")
    }

    /// The media type that its extension stands for.
    pub fn mime(&self) -> &'static str {
        let extension = self.path.rsplit('.').next().unwrap_or_default();
        match PICTURES.iter().chain(&DOCUMENTS).find(|known| known.1 == extension) {
            Some(known) => known.0,
            None if extension == "txt" => "text/plain; charset=utf-8",
            None => "application/octet-stream",
        }
    }
}

/// A path as a link to it. Letters of every script stay readable.
pub fn relative_url(path: &str) -> String {
    let mut url = String::with_capacity(path.len());
    for character in path.chars() {
        if character.is_alphanumeric() || "/-_.".contains(character) {
            url.push(character);
        } else {
            for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                let _ = write!(url, "%{byte:02X}");
            }
        }
    }
    url
}

/// Every file that a conversation could link to. They are numbered by time across all its subagents, whatever
/// the options, so that a name keeps its content while the conversation grows.
pub(super) struct Files<'a> {
    named: Vec<(LinkedFile<'a>, bool)>,
    places: HashMap<Digest, usize>,
}

impl<'a> Files<'a> {
    pub fn of(conversation: &'a Conversation, stem: &str) -> Self {
        let mut found: Vec<_> = conversation
            .all_messages()
            .flat_map(|message| contents(message).map(|content| (message.created_at, content)))
            .collect();
        found.sort_by_key(|(time, _)| *time);

        let mut files = Self { named: Vec::new(), places: HashMap::new() };
        let (mut pictures, mut others) = (0, 0);
        for (_, (content, extension)) in found {
            files.places.entry(content.digest()).or_insert_with(|| {
                let is_picture = PICTURES.iter().any(|known| known.1 == extension);
                let (folder, number) =
                    if is_picture { ("images", &mut pictures) } else { ("files", &mut others) };
                let path = format!("{folder}/{stem}-{number}.{extension}");
                *number += 1;
                files.named.push((LinkedFile { path, content }, false));
                files.named.len() - 1
            });
        }
        files
    }

    /// The file that holds this content, which from now on counts as linked.
    pub fn link(&mut self, content: FileContent<'a>) -> Option<LinkedFile<'a>> {
        let (file, linked) = &mut self.named[*self.places.get(&content.digest())?];
        *linked = true;
        Some(file.clone())
    }

    pub fn into_linked(self) -> Vec<LinkedFile<'a>> {
        self.named.into_iter().filter_map(|(file, linked)| linked.then_some(file)).collect()
    }
}

/// What goes into an attachment's file, if it gets one. Text that is not a picture is shown in place.
pub(super) fn content_of(attachment: &Attachment) -> Option<FileContent<'_>> {
    match &attachment.content {
        Content::Binary { digest, .. } => Some(FileContent::Binary(*digest)),
        Content::Text(text) if extension(attachment) == "svg" => Some(FileContent::Text(text)),
        Content::Text(_) | Content::Link(_) => None,
    }
}

/// The text that a transcript links to under this digest.
pub fn linked_text(conversation: &Conversation, digest: Digest) -> Option<&str> {
    conversation.all_messages().flat_map(contents).find_map(|(content, _)| match content {
        FileContent::Text(text) if content.digest() == digest => Some(text),
        _ => None,
    })
}

fn contents(message: &Message) -> impl Iterator<Item = (FileContent<'_>, &'static str)> {
    message.blocks.iter().flat_map(|block| {
        let output = match &block.body {
            Body::FullOutput(text) => Some((FileContent::Text(text), "txt")),
            _ => None,
        };
        let attached = block.attachments().iter();
        attached.filter_map(|attachment| Some((content_of(attachment)?, extension(attachment)))).chain(output)
    })
}

fn extension(attachment: &Attachment) -> &'static str {
    let mime = attachment.mime.split(';').next().unwrap_or_default().trim();
    let named = attachment.name.rsplit_once('.').unwrap_or_default().1;
    let by_type = PICTURES.iter().chain(&DOCUMENTS).find(|known| known.0.eq_ignore_ascii_case(mime));
    let by_name = || DOCUMENTS.iter().find(|known| known.1.eq_ignore_ascii_case(named));
    by_type.or_else(by_name).map_or("bin", |known| known.1)
}
