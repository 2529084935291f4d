//! A conversation's transcript, and the files that it links to.

use axum::{
    http::header,
    response::{IntoResponse, Response},
};
use maud::html;

use super::{Main, Scene, Visit, address_of, frame};
use crate::{
    model::Digest,
    query::Library,
    render::{
        self, FileContent, LinkedFile, Options,
        html::{self as transcripts, site},
    },
    threads::lock,
    web::{Failure, blocking},
};

pub fn page<'a>(scene: &'a Scene) -> Result<Main<'a>, Failure> {
    let entry = scene.entry()?;
    let (id, heading) = (&entry.session.id, frame::heading(scene, entry, false, &html! {}));
    let Some(conversation) = &entry.conversation else {
        let advice = html! { div.empty {
            h2 { "No transcript" }
            p { "Only this session's requests are here. It may be excluded, forgotten, from another machine, or about to be saved." }
        } };
        return Ok(Main::drawn(entry.title(), frame::view(id, &heading, &advice)));
    };
    let shows = (lock(&scene.viewer.shelf).archive.revision(conversation)?, heading.0);
    Ok(Main::lazy(entry.title(), shows, move || {
        let whole = scene.viewer.opener.open()?.read(conversation)?;
        let shown =
            whole.with_subagents().find(|each| each.session.id == *id).ok_or_else(Failure::not_found)?;
        let url = |file: &LinkedFile| {
            let extension = file.path.rsplit('.').next().unwrap_or_default();
            format!("{}/files/{}.{extension}", address_of(conversation), file.content.digest())
        };
        let zone = scene.zone();
        let fragment = transcripts::transcript(shown, "file", &Options::whole(zone.clone()), &url);
        let buttons = site::reading_buttons(&fragment.prompts);
        let bar = html! { (frame::heading(scene, entry, false, &buttons)) (site::facts(shown, zone)) };
        let body = html! {
            (site::prompts(&fragment.prompts))
            div.scroller.follows tabindex="-1" {
                div.reading { (fragment.html) footer { (id) " · " (shown.session.directory) } }
            }
        };
        Ok(frame::view(id, &bar, &body))
    }))
}

/// An attachment, named `<digest>.<extension>`. The extension picks its type from a list of harmless ones.
pub async fn file(Visit { viewer, address, .. }: Visit) -> Result<Response, Failure> {
    blocking(move || {
        let path = address.file.unwrap_or_default();
        let digest = path.split_once('.').and_then(|(digest, _)| u128::from_str_radix(digest, 16).ok());
        let digest = Digest(digest.ok_or_else(Failure::not_found)?);
        let bytes = content(&viewer.opener.open()?, &address.id, digest)?.ok_or_else(Failure::not_found)?;
        let mime = LinkedFile { path, content: FileContent::Binary(digest) }.mime();
        let is_viewable = mime.starts_with("image/") || mime.starts_with("text/plain");
        let headers = [
            (header::CONTENT_TYPE, mime),
            (header::CONTENT_DISPOSITION, if is_viewable { "inline" } else { "attachment" }),
            // An SVG picture that is opened on its own is a document, and could run a script as us.
            (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'; sandbox"),
        ];
        Ok((headers, bytes).into_response())
    })
    .await
}

fn content(library: &Library, conversation: &str, digest: Digest) -> anyhow::Result<Option<Vec<u8>>> {
    let archive = library.archive();
    if archive.saved(conversation)?.is_none() {
        return Ok(None);
    }
    if archive.has_attachment(digest)? {
        return archive.attachment(digest).map(Some);
    }
    let conversation = library.read(conversation)?;
    Ok(render::linked_text(&conversation, digest).map(Vec::from))
}
